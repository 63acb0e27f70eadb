/* tls_gate.h - TLS on a link. Native links have TLS 1.3 with a pre-shared key and no certificates.
 * Those of Spark's peers have certificates, and Spark's own handshake inside. */
#pragma once

#include <openssl/types.h>

#include "auth/gate.h"

enum {
    TLS_FIRST_BYTE = 0x16
};

/* Whose handshake a peer has begun, if its first byte is TLS_FIRST_BYTE. */
enum tls_hello {
    HELLO_INCOMPLETE,
    HELLO_NATIVE,
    HELLO_OTHER,
};

/* Looks at the start of @wire, and consumes nothing. */
enum tls_hello tls_classify_hello(struct evbuffer *wire);

/* Links are many, last long and are mostly idle. So they resume no session, and keep no buffers. */
void tls_tune_for_links(SSL_CTX *context);

struct tls_keys;

/* @keyring is borrowed, and may change at any time. It must never be empty. */
struct tls_keys *tls_keys_new(const struct keyring *keyring);
void tls_keys_free(struct tls_keys *keys);

/* @keys must outlive the gate. */
struct gate *tls_gate_new(struct tls_keys *keys, enum gate_side side);

/* A gate with the certificates of @context. It takes over @inner, whose handshake follows its own,
 * and opens when that does. Without one it lets in whoever @context does. */
struct gate *tls_gate_around(struct gate *inner, SSL_CTX *context, enum gate_side side);
