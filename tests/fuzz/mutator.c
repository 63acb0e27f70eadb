/* Mutates a script step by step, and a protobuf payload field by field. libFuzzer's own mutations
 * of raw bytes would usually break the size fields. */
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/script.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *out, size_t room, unsigned seed);

enum {
    MOST_GROWTH = 64,
    MOST_KINDS = 16,
};

static unsigned below(GRand *random, size_t limit)
{
    return g_rand_int(random) % limit;
}

static GBytes *mutate_bytes(const void *bytes, size_t size)
{
    uint8_t *data = g_malloc0(size + MOST_GROWTH);
    if (size > 0)
        memcpy(data, bytes, size);
    return g_bytes_new_take(data, LLVMFuzzerMutate(data, size, size + MOST_GROWTH));
}

/* ---- Messages ---- */

static int64_t interesting_number(GRand *random)
{
    static const int64_t edges[] = {-1,      1024,       4096,      INT32_MAX, INT32_MAX - 1,
                                    1 << 30, UINT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
    return below(random, 2) ? below(random, 9) : edges[below(random, G_N_ELEMENTS(edges))];
}

static void mutate_text(GRand *random, char **text, const char *unset)
{
    const char *old = *text ? *text : "";
    struct step changed = {.payload = mutate_bytes(old, strlen(old))};
    g_autofree char *raw = step_text(&changed);
    g_bytes_unref(changed.payload);
    if (*text != unset)
        free(*text);
    *text = g_utf8_make_valid(below(random, 3) ? script_id(g_rand_int(random)) : raw, -1);
}

static void mutate_message(GRand *random, ProtobufCMessage *message);

static void mutate_value(GRand *random, const ProtobufCFieldDescriptor *field, void *value)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE: {
        ProtobufCMessage **inner = value;
        g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
        if (!*inner)
            *inner = pb_unpack(field->descriptor, nothing, NULL);
        mutate_message(random, *inner);
        break;
    }
    case PROTOBUF_C_TYPE_STRING:
        mutate_text(random, value, field->default_value);
        break;
    case PROTOBUF_C_TYPE_BYTES: {
        ProtobufCBinaryData *bytes = value;
        GBytes *changed = mutate_bytes(bytes->data, bytes->len);
        free(bytes->data);
        bytes->data = g_bytes_unref_to_data(changed, &bytes->len);
        break;
    }
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        *(int64_t *)value = interesting_number(random);
        break;
    case PROTOBUF_C_TYPE_DOUBLE:
        *(double *)value = (double)interesting_number(random) / below(random, 5);
        break;
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)value ^= 1;
        break;
    default:
        *(int32_t *)value = (int32_t)interesting_number(random);
    }
}

/* Picks an item of a repeated field, which may be a new one. */
static void *pick_item(GRand *random, ProtobufCMessage *message,
                       const ProtobufCFieldDescriptor *field)
{
    size_t width = field->type == PROTOBUF_C_TYPE_UINT32 ? sizeof(uint32_t) : sizeof(void *);
    size_t *count = G_STRUCT_MEMBER_P(message, field->quantifier_offset);
    char **items = G_STRUCT_MEMBER_P(message, field->offset);
    size_t index = below(random, *count + 1);
    if (index == *count) {
        *items = g_realloc_n(*items, ++*count, width);
        void *item = memset(*items + index * width, 0, width);
        if (field->type == PROTOBUF_C_TYPE_MESSAGE && index > 0)
            *(void **)item = pb_copy(((void **)*items)[below(random, index)]);
    }
    return *items + index * width;
}

static void mutate_message(GRand *random, ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (type->n_fields == 0)
        return;
    const ProtobufCFieldDescriptor *field = &type->fields[below(random, type->n_fields)];
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
        uint32_t *chosen = G_STRUCT_MEMBER_P(message, field->quantifier_offset);
        if (!*chosen)
            *chosen = field->id;
        field = protobuf_c_message_descriptor_get_field(type, *chosen);
    }
    mutate_value(random, field,
                 field->label == PROTOBUF_C_LABEL_REPEATED
                     ? pick_item(random, message, field)
                     : G_STRUCT_MEMBER_P(message, field->offset));
}

/* ---- Scripts ---- */

static void mutate_payload(GRand *random, struct step *step)
{
    g_autoptr(GBytes) old = step->payload;
    const ProtobufCMessageDescriptor *type = step_payload_type(step);
    void *message = type && below(random, 8) ? pb_unpack(type, old, NULL) : NULL;
    for (unsigned left = 1 + below(random, 3); message && left > 0; left--)
        mutate_message(random, message);
    step->payload = message ? pb_pack(message)
                            : mutate_bytes(g_bytes_get_data(old, NULL), g_bytes_get_size(old));
    pb_free(message);
}

static struct step *pick_step(GRand *random, const GPtrArray *script)
{
    return script->pdata[below(random, script->len)];
}

static void insert_copy(GRand *random, GPtrArray *script, const struct step *step)
{
    g_ptr_array_insert(script, (int)below(random, script->len + 1),
                       step_new(step->kind, step->subject, g_bytes_ref(step->payload)));
}

static void insert_fresh(GRand *random, GPtrArray *script)
{
    struct step fresh = {below(random, MOST_KINDS), g_rand_int(random), g_bytes_new(NULL, 0)};
    if (step_payload_type(&fresh))
        mutate_payload(random, &fresh);
    insert_copy(random, script, &fresh);
    g_bytes_unref(fresh.payload);
}

/* Returns the script's size, or 0 if it does not fit. */
static size_t put_script(const GPtrArray *script, uint8_t *out, size_t room)
{
    g_autoptr(GString) bytes = script_write(script);
    if (bytes->len > room)
        return 0;
    memcpy(out, bytes->str, bytes->len);
    return bytes->len;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GPtrArray) script = script_read(data, size);
    switch (script->len > 0 ? below(random, 10) : 0) {
    case 0:
        insert_fresh(random, script);
        break;
    case 1:
        insert_copy(random, script, pick_step(random, script));
        break;
    case 2:
        g_ptr_array_remove_index(script, below(random, script->len));
        break;
    case 3:
        pick_step(random, script)->subject = g_rand_int(random);
        break;
    default:
        mutate_payload(random, pick_step(random, script));
    }
    size_t new_size = put_script(script, data, room);
    return new_size > 0 ? new_size : size;
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *out, size_t room, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GPtrArray) script = script_read(first, first_size);
    g_autoptr(GPtrArray) donor = script_read(second, second_size);
    if (donor->len > 0)
        insert_copy(random, script, pick_step(random, donor));
    return put_script(script, out, room);
}
