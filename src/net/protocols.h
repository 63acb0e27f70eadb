/* protocols.h - what a program speaks on its links, and whether it demands the secret first. */
#pragma once

#include "auth/tls_gate.h"
#include "net/translator.h"

/* A zeroed struct means the native protocol alone, with no secret. */
struct protocols {
    struct tls_keys *keys;
    SSL_CTX *spark_tls; /* if it is set, Spark's peers must speak TLS */

    /* These tell a peer why it is turned away. A program needs them if it listens with keys or with
     * a limit on links. native_refusal() returns a message. spark_refusal() returns an RPC failure
     * in reply to @frame, or NULL if @frame is not a request. */
    GBytes *(*native_refusal)(const char *reason);
    GBytes *(*spark_refusal)(GBytes *frame, const char *reason);

    /* For Spark's peers. @reference is NULL for one that dialled us. A gate is made only if there
     * are keys. A dialler's uses the secret of @id, or the main one for NO_SECRET. */
    struct translator *(*spark_translator)(const struct protocols *self, GBytes *reference,
                                           GError **error);
    struct gate *(*spark_gate)(const struct protocols *self, enum gate_side side, secret_id id);
    struct gate *(*spark_refusing_gate)(const char *reason);
};
