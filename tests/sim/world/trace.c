#include "world/trace.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/codec.h"
#include "world/node.h"

static void begin_line(const struct world *world)
{
    printf("%4" PRId64 ".%03" PRId64 " %-3s ", world_now_ms(world) / 1000,
           world_now_ms(world) % 1000, world->acting ? world->acting->machine->name : "");
}

void trace_line(const struct world *world, const char *format, ...)
{
    begin_line(world);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

void report_broken(const struct world *world, const char *promise, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *how = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct stats *stats = world->stats;
    g_snprintf(stats->last_broken, sizeof stats->last_broken, "%s: %s", promise, how);
    begin_line(world);
    printf("BROKEN: %s: %s\n", promise, how);
    fflush(stdout);
    _Exit(EXIT_FAILURE);
}

static void on_log(const char *domain G_GNUC_UNUSED, GLogLevelFlags level, const char *message,
                   void *context)
{
    const struct world *world = context;
    REQUIRE(world, !(level & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL)), "GLib is used rightly",
            "%s", message);
    TRACE(world, "%s %s", level & G_LOG_LEVEL_WARNING ? "WARN" : "INFO", message);
}

void trace_logs(struct world *world)
{
    g_log_set_default_handler(on_log, world);
}

static void print_fields(const ProtobufCMessage *message);

/* Prints the value at @index of @values, unless it is empty. */
static void print_value(const ProtobufCFieldDescriptor *field, const void *values, size_t index,
                        bool even_zero)
{
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        const ProtobufCMessage *message = ((const ProtobufCMessage *const *)values)[index];
        if (!even_zero && pb_size(message) == 0)
            return;
        printf(" %s {", field->name);
        print_fields(message);
        printf(" }");
    } else if (field->type == PROTOBUF_C_TYPE_STRING) {
        const char *text = ((const char *const *)values)[index];
        if (*text)
            printf(" %s=%s", field->name, text);
    } else if (field->type == PROTOBUF_C_TYPE_ENUM) {
        printf(" %s", pb_state_name(field->descriptor, ((const int *)values)[index]));
    } else if (field->type != PROTOBUF_C_TYPE_BYTES && field->type != PROTOBUF_C_TYPE_FIXED64) {
        bool wide = field->type == PROTOBUF_C_TYPE_INT64 || field->type == PROTOBUF_C_TYPE_UINT64;
        int64_t number = wide ? ((const int64_t *)values)[index] : ((const int32_t *)values)[index];
        if (even_zero || number != 0)
            printf(" %s=%" PRId64, field->name, number);
    }
}

static void print_fields(const ProtobufCMessage *message)
{
    for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[f];
        void *member = G_STRUCT_MEMBER_P(message, field->offset);
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            for (size_t i = 0; i < G_STRUCT_MEMBER(size_t, message, field->quantifier_offset); i++)
                print_value(field, *(void **)member, i, true);
        } else if (!(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)) {
            print_value(field, member, 0, false);
        } else if (G_STRUCT_MEMBER(uint32_t, message, field->quantifier_offset) == field->id) {
            print_value(field, member, 0, true);
        }
    }
}

void trace_message(const struct world *world, const char *sender, GBytes *packed)
{
    if (!world->traced)
        return;
    g_autoptr(Fs__Message) message = PB_UNPACK(Message, packed, NULL);
    begin_line(world);
    printf("from %s:", sender);
    print_fields(&message->base);
    putchar('\n');
}
