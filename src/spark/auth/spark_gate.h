/* spark_gate.h - the handshake that opens a link of Spark's RPC: SASL, or the AuthEngine and its
 * encryption. Its steps are ordinary requests and responses, whose bodies are raw bytes. */
#pragma once

#include "auth/gate.h"

struct spark_security {
    const struct keyring *keyring; /* it may change at any time, but is never empty */
    bool encrypt;                  /* spark.network.crypto.enabled */
    int engine_version;
    bool sasl_fallback; /* a peer that does not encrypt may use SASL, in clear */
};

/* @security must outlive the gate. digest_library_start() must have succeeded. An acceptor takes
 * any secret in the keyring. A dialler uses that of @id, or the main one if there is no such. */
struct gate *spark_gate_new(const struct spark_security *security, enum gate_side side,
                            secret_id id);

/* An acceptor that never opens, and answers every request with @reason. */
struct gate *spark_gate_refusing(const char *reason);
