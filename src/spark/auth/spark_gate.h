/* spark_gate.h - the handshake that opens a link of Spark's RPC: SASL, or the AuthEngine and its
 * encryption. Its steps are ordinary requests and responses, whose bodies are raw bytes. */
#pragma once

#include "auth/gate.h"

struct spark_security {
    const char *secret;
    bool encrypt; /* spark.network.crypto.enabled */
    int engine_version;
    bool sasl_fallback; /* a peer that does not encrypt may use SASL, in clear */
};

/* @security must outlive the gate. digest_library_start() must have succeeded. */
struct gate *spark_gate_new(const struct spark_security *security, enum gate_side side);
