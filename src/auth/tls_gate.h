/* tls_gate.h - TLS 1.3 with a pre-shared key and no certificates, for native links. */
#pragma once

#include "auth/gate.h"

enum {
    TLS_FIRST_BYTE = 0x16
};

struct tls_keys;

/* @keyring is borrowed, and may change at any time. It must never be empty. */
struct tls_keys *tls_keys_new(const struct keyring *keyring);
void tls_keys_free(struct tls_keys *keys);

/* @keys must outlive the gate. */
struct gate *tls_gate_new(struct tls_keys *keys, enum gate_side side);
