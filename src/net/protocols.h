/* protocols.h - what a program speaks on its links, and whether it demands the secret first. */
#pragma once

#include "auth/tls_gate.h"
#include "net/translator.h"

/* A zeroed struct means the native protocol alone, with no secret. */
struct protocols {
    struct tls_keys *keys;

    /* These tell a peer why it is turned away. A program that listens with keys or with a limit
     * needs them. The first makes a message. The second makes the frame that fails a Spark peer's
     * @frame, or NULL if that is no request. */
    GBytes *(*native_refusal)(const char *reason);
    GBytes *(*spark_refusal)(GBytes *frame, const char *reason);

    /* For Spark's peers. @reference is NULL for one that dialled us. A gate is made only if there
     * are keys. */
    struct translator *(*spark_translator)(const struct protocols *self, GBytes *reference,
                                           GError **error);
    struct gate *(*spark_gate)(const struct protocols *self, enum gate_side side);
};
