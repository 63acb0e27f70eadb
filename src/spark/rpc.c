#include "spark/rpc.h"

#include <string.h>

#include "base/address.h"
#include "base/error.h"
#include "spark/java_stream.h"

enum {
    TYPICAL_SIZE = 1000
};

uint64_t rpc_frame_size(const uint8_t *header)
{
    return cursor_number(&(struct cursor){.at = header, .left = RPC_HEADER_SIZE}, RPC_HEADER_SIZE);
}

static void skip_address(struct cursor *input)
{
    if (cursor_number(input, 1) == 0)
        return;
    cursor_take(input, cursor_number(input, 2));
    cursor_take(input, 4);
}

static bool read_message(struct arena *arena, struct cursor *input, struct rpc_frame *frame,
                         GError **error)
{
    if (input->left > 0 && (*input->at == RPC_SASL_TAG || *input->at == RPC_AUTH_ENGINE_TAG))
        return fail_with(error, "the peer wants to authenticate (spark.authenticate=true), "
                                "but here that is false");
    skip_address(input);
    skip_address(input);
    size_t size = cursor_number(input, 2);
    const uint8_t *receiver = cursor_take(input, size);
    if (!receiver)
        return fail_with(error, "Spark RPC frame ends within its addresses");
    frame->receiver = arena_text(arena, receiver, size);
    frame->body = java_read(arena, input, error);
    return frame->body;
}

bool rpc_read(struct arena *arena, GBytes *bytes, struct rpc_frame *frame, GError **error)
{
    struct cursor input = cursor_over(bytes);
    uint64_t size = cursor_number(&input, RPC_HEADER_SIZE);
    *frame = (struct rpc_frame){.type = (enum rpc_type)cursor_number(&input, 1)};
    bool is_message = frame->type == RPC_REQUEST || frame->type == RPC_ONE_WAY;
    if (!input.ran_out && !is_message && frame->type != RPC_RESPONSE && frame->type != RPC_FAILURE)
        return fail_with(error, "Spark RPC frame has the unknown type %d", frame->type);

    if (frame->type != RPC_ONE_WAY)
        frame->request_id = cursor_number(&input, 8);
    uint64_t rest = cursor_number(&input, 4);
    if (input.ran_out || size != g_bytes_get_size(bytes) || rest != input.left)
        return fail_with(error, "Spark RPC frame is not of the size that it claims");
    if (frame->type == RPC_RESPONSE)
        frame->result = java_read(arena, &input, NULL);
    return !is_message || read_message(arena, &input, frame, error);
}

GBytes *rpc_frame_new(enum rpc_type type, uint64_t request_id, const void *rest, size_t size)
{
    size_t id_width = type == RPC_ONE_WAY ? 0 : 8;
    size_t frame_size = RPC_HEADER_SIZE + 1 + id_width + 4 + size;
    GString *frame = g_string_sized_new(frame_size);
    put_number(frame, frame_size, RPC_HEADER_SIZE);
    put_number(frame, type, 1);
    put_number(frame, request_id, id_width);
    put_number(frame, size, 4);
    put_bytes(frame, rest, size);
    return g_string_free_to_bytes(frame);
}

static void put_address(GString *out, const struct rpc_endpoint *endpoint)
{
    put_number(out, endpoint != NULL, 1);
    if (!endpoint)
        return;
    g_autofree char *host = host_format(endpoint->host);
    put_counted(out, host, 2);
    put_number(out, endpoint->port, 4);
}

static GBytes *message_frame(enum rpc_type type, uint64_t request_id,
                             const struct rpc_endpoint *sender, const struct rpc_endpoint *receiver,
                             const struct java_value *body)
{
    g_autoptr(GString) rest = g_string_sized_new(TYPICAL_SIZE);
    put_address(rest, sender);
    put_address(rest, receiver);
    put_counted(rest, receiver->name, 2);
    java_write(rest, body);
    return rpc_frame_new(type, request_id, rest->str, rest->len);
}

GBytes *rpc_one_way(const struct rpc_endpoint *sender, const struct rpc_endpoint *receiver,
                    const struct java_value *body)
{
    return message_frame(RPC_ONE_WAY, 0, sender, receiver, body);
}

GBytes *rpc_anonymous_request(uint64_t request_id, const struct rpc_endpoint *receiver,
                              const struct java_value *body)
{
    return message_frame(RPC_REQUEST, request_id, NULL, receiver, body);
}

GBytes *rpc_response(uint64_t request_id, const struct java_value *body)
{
    g_autoptr(GString) rest = g_string_new(NULL);
    java_write(rest, body);
    return rpc_frame_new(RPC_RESPONSE, request_id, rest->str, rest->len);
}

GBytes *rpc_failure(uint64_t request_id, const char *reason)
{
    return rpc_frame_new(RPC_FAILURE, request_id, reason, strlen(reason));
}
