#include "runner/assignment.h"

#include "base/error.h"
#include "runner/handover.h"

/* The fields of struct assignment. Paths need not be UTF-8, so all text travels as bytes. */
#define WIRE_TYPE "(ayay" PACKED_SETTINGS "aayt)"
#define FIELDS "(@ay@ay@" PACKED_SETTINGS "^aayt)"

static GVariant *message_to_variant(const void *message)
{
    g_autoptr(GBytes) bytes = pb_pack(message);
    return g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, bytes, TRUE);
}

static void *message_from_variant(const ProtobufCMessageDescriptor *type, GVariant *variant,
                                  GError **error)
{
    g_autoptr(GBytes) bytes = g_variant_get_data_as_bytes(variant);
    return pb_unpack(type, bytes, error);
}

int assignment_write(const struct assignment *assignment, GError **error)
{
    return handover_value(g_variant_new(FIELDS, message_to_variant(assignment->order),
                                        message_to_variant(assignment->worker),
                                        settings_pack(assignment->settings),
                                        assignment->scratch_dirs, assignment->tree_tag),
                          error);
}

struct assignment *assignment_read(int fd, GError **error)
{
    g_autoptr(GVariant) packed = handover_read_value(fd, WIRE_TYPE, error);
    if (!packed)
        return NULL;
    g_autoptr(Assignment) assignment = g_new0(struct assignment, 1);
    g_autoptr(GVariant) order = NULL;
    g_autoptr(GVariant) worker = NULL;
    g_autoptr(GVariant) settings = NULL;
    g_variant_get(packed, FIELDS, &order, &worker, &settings, &assignment->scratch_dirs,
                  &assignment->tree_tag);

    assignment->order = message_from_variant(PB_DESCRIPTOR_Message, order, error);
    if (!assignment->order)
        return NULL;
    if (!order_command(assignment->order)) {
        fail_with(error, "no order to launch was given");
        return NULL;
    }
    assignment->worker = message_from_variant(PB_DESCRIPTOR_WorkerDescription, worker, error);
    assignment->settings = assignment->worker ? settings_unpack(settings, error) : NULL;
    return assignment->settings ? g_steal_pointer(&assignment) : NULL;
}

void assignment_free(struct assignment *assignment)
{
    pb_free(assignment->order);
    pb_free(assignment->worker);
    settings_free(assignment->settings);
    g_strfreev(assignment->scratch_dirs);
    g_free(assignment);
}

const Fs__Command *order_command(const Fs__Message *order)
{
    switch (order->body_case) {
    case FS__MESSAGE__BODY_LAUNCH_EXECUTOR:
        return order->launch_executor->description->command;
    case FS__MESSAGE__BODY_LAUNCH_DRIVER:
        return order->launch_driver->description->command;
    default:
        return NULL;
    }
}

const Fs__Process *order_process(const Fs__Message *order)
{
    return order->body_case == FS__MESSAGE__BODY_LAUNCH_DRIVER ? order->launch_driver->process
                                                               : order->launch_executor->process;
}

const char *order_jar_url(const Fs__Message *order)
{
    return order->body_case == FS__MESSAGE__BODY_LAUNCH_DRIVER
               ? order->launch_driver->description->jar_url
               : "";
}
