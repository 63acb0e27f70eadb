#include "runner/launch_request.h"

#include "base/error.h"
#include "runner/memfd.h"

/* The fields of struct launch_request. Paths need not be UTF-8, so all text travels as bytes. */
#define WIRE_TYPE "(ayay" PACKED_SETTINGS "aaytay)"
#define FIELDS "(@ay@ay@" PACKED_SETTINGS "^aayt^ay)"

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

int launch_request_write(const struct launch_request *request, GError **error)
{
    return memfd_from_variant(g_variant_new(FIELDS, message_to_variant(request->order),
                                            message_to_variant(request->worker),
                                            settings_pack(request->settings), request->scratch_dirs,
                                            request->tree_tag, request->cgroup_subtree),
                              error);
}

struct launch_request *launch_request_read(int fd, GError **error)
{
    g_autoptr(GVariant) packed = memfd_read_variant(fd, WIRE_TYPE, error);
    if (!packed)
        return NULL;
    g_autoptr(LaunchRequest) request = g_new0(struct launch_request, 1);
    g_autoptr(GVariant) order = NULL;
    g_autoptr(GVariant) worker = NULL;
    g_autoptr(GVariant) settings = NULL;
    g_variant_get(packed, FIELDS, &order, &worker, &settings, &request->scratch_dirs,
                  &request->tree_tag, &request->cgroup_subtree);

    request->order = message_from_variant(PB_DESCRIPTOR_Message, order, error);
    if (!request->order)
        return NULL;
    if (!order_command(request->order)) {
        fail_with(error, "the message is neither LaunchExecutor nor LaunchDriver");
        return NULL;
    }
    request->worker = message_from_variant(PB_DESCRIPTOR_WorkerDescription, worker, error);
    request->settings = request->worker ? settings_unpack(settings, error) : NULL;
    return request->settings ? g_steal_pointer(&request) : NULL;
}

void launch_request_free(struct launch_request *request)
{
    pb_free(request->order);
    pb_free(request->worker);
    settings_free(request->settings);
    g_strfreev(request->scratch_dirs);
    g_free(request->spark_version);
    g_free(request->cgroup_subtree);
    g_free(request);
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
