/* rpc.h - the frames of Spark's RPC.
 *
 * Each starts with a 64-bit size that counts itself and a type. Then come a request id, unless it
 * is one-way, and the size of the rest. In a message the rest is the sender's address, the
 * receiver's address and name, and a Java object stream. */
#pragma once

#include "spark/java.h"

enum {
    RPC_HEADER_SIZE = 8
};

/* A request that is a step of authentication starts with one of these, and has no addresses. */
enum {
    RPC_SASL_TAG = 0xEA,
    RPC_AUTH_ENGINE_TAG = 0xFB,
};

/* The endpoint that answers CheckExistence in every Spark process. */
#define RPC_VERIFIER "endpoint-verifier"

enum rpc_type {
    RPC_REQUEST = 3,
    RPC_RESPONSE = 4,
    RPC_FAILURE = 5,
    RPC_ONE_WAY = 9,
};

struct rpc_endpoint {
    const char *name; /* a daemon's is "Master" or "Worker" */
    const char *host; /* without brackets */
    uint16_t port;
};

struct rpc_frame {
    enum rpc_type type;
    uint64_t request_id;
    /* Only for RPC_REQUEST and RPC_ONE_WAY: */
    const char *receiver;
    const struct java_value *body;
    /* Only for an RPC_RESPONSE that holds a readable object: */
    const struct java_value *result;
};

/* The size that a frame claims in its first RPC_HEADER_SIZE bytes. */
uint64_t rpc_frame_size(const uint8_t *header);

/* What @frame points to belongs to @arena. */
bool rpc_read(struct arena *arena, GBytes *bytes, struct rpc_frame *frame, GError **error);

/* Any frame, from its @size bytes of @rest. */
GBytes *rpc_frame_new(enum rpc_type type, uint64_t request_id, const void *rest, size_t size);

GBytes *rpc_one_way(const struct rpc_endpoint *sender, const struct rpc_endpoint *receiver,
                    const struct java_value *body);

/* The request names no sender. Spark ties a link to the sender that its messages name, and takes
 * the closing of that link for the loss of that sender. */
GBytes *rpc_anonymous_request(uint64_t request_id, const struct rpc_endpoint *receiver,
                              const struct java_value *body);
GBytes *rpc_response(uint64_t request_id, const struct java_value *body);
GBytes *rpc_failure(uint64_t request_id, const char *reason);
