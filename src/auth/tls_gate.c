#include "auth/tls_gate.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "auth/secret.h"
#include "base/error.h"

#define IDENTITY "firesteel"
#define CIPHER_SUITE "TLS_AES_128_GCM_SHA256"
#define CIPHER_SUITE_ID ((const uint8_t[]){0x13, 0x01})

enum {
    RECORD_SIZE = SSL3_RT_MAX_PLAIN_LENGTH,
    MAX_HELLO_SIZE = 4096,
};

struct tls_keys {
    SSL_CTX *context;
    const struct keyring *keyring;
};

struct tls_gate {
    struct gate interface;
    const struct tls_keys *keys;
    SSL *ssl; /* reads from and writes to memory; an acceptor has none before the ClientHello */
    uint8_t key[SECRET_KEY_SIZE];
};

/* ---- The key ---- */

/* OpenSSL's API for TLS 1.3 takes a pre-shared key in the form of a session to resume. */
static SSL_SESSION *make_session(SSL *ssl)
{
    const struct tls_gate *gate = SSL_get_app_data(ssl);
    SSL_SESSION *session = SSL_SESSION_new();
    SSL_SESSION_set1_master_key(session, gate->key, sizeof gate->key);
    SSL_SESSION_set_cipher(session, SSL_CIPHER_find(ssl, CIPHER_SUITE_ID));
    SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION);
    return session;
}

static int offer_key(SSL *ssl, const EVP_MD *digest G_GNUC_UNUSED, const uint8_t **identity,
                     size_t *size, SSL_SESSION **session)
{
    *identity = (const uint8_t *)IDENTITY;
    *size = strlen(IDENTITY);
    *session = make_session(ssl);
    return 1;
}

static int find_key(SSL *ssl, const uint8_t *identity, size_t size, SSL_SESSION **session)
{
    bool ours = size == strlen(IDENTITY) && memcmp(identity, IDENTITY, size) == 0;
    *session = ours ? make_session(ssl) : NULL;
    return 1;
}

struct tls_keys *tls_keys_new(const struct keyring *keyring)
{
    struct tls_keys *keys = g_new(struct tls_keys, 1);
    keys->keyring = keyring;
    SSL_CTX *context = keys->context = SSL_CTX_new(TLS_method());
    SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
    SSL_CTX_set_ciphersuites(context, CIPHER_SUITE);
    SSL_CTX_set_psk_use_session_callback(context, offer_key);
    SSL_CTX_set_psk_find_session_callback(context, find_key);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    return keys;
}

void tls_keys_free(struct tls_keys *keys)
{
    if (!keys)
        return;
    SSL_CTX_free(keys->context);
    g_free(keys);
}

/* ---- The gate ---- */

/* Begins the handshake afresh, with the keyring's secret at @index. */
static void begin(struct tls_gate *gate, size_t index, enum gate_side side)
{
    const struct keyring *keyring = gate->keys->keyring;
    secret_link_key(keyring->secrets[index], gate->key);
    gate->interface.secret_id = keyring->ids[index];
    SSL_free(gate->ssl);
    SSL *ssl = gate->ssl = SSL_new(gate->keys->context);
    SSL_set_app_data(ssl, gate);
    SSL_set_bio(ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    if (side == GATE_DIALLER) {
        SSL_set_connect_state(ssl);
        /* We verify certificates and trust no authority, so a server that offers a certificate
         * instead of the pre-shared key is rejected. */
        SSL_set_verify(ssl, SSL_VERIFY_PEER, NULL);
    } else {
        SSL_set_accept_state(ssl);
    }
}

static void flush(SSL *ssl, struct evbuffer *wire)
{
    uint8_t bytes[RECORD_SIZE];
    int size;
    while ((size = BIO_read(SSL_get_wbio(ssl), bytes, sizeof bytes)) > 0)
        evbuffer_add(wire, bytes, size);
}

static bool explain_failure(const struct gate *gate, GError **error)
{
    const char *reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    return fail_with(error, "%s (TLS: %s)",
                     gate->open ? "its stream is broken" : "it does not hold the same secret",
                     reason ? reason : "closed");
}

/* A ClientHello does not say which secret it was made with, but OpenSSL refuses it under any other.
 * So we try each. The last needs no trial, and leaves the ClientHello in @wire. */
static void choose_secret(struct tls_gate *gate, struct evbuffer *wire, int hello_size)
{
    size_t last = gate->keys->keyring->count - 1;
    for (size_t i = 0; i < last; i++) {
        begin(gate, i, GATE_ACCEPTOR);
        ERR_clear_error();
        BIO_write(SSL_get_rbio(gate->ssl), evbuffer_pullup(wire, hello_size), hello_size);
        if (SSL_get_error(gate->ssl, SSL_do_handshake(gate->ssl)) == SSL_ERROR_WANT_READ) {
            evbuffer_drain(wire, hello_size);
            return;
        }
    }
    begin(gate, last, GATE_ACCEPTOR);
}

/* OpenSSL allocates as much as a ClientHello's header claims, up to 128 KiB, before the peer has
 * authenticated. So we accept only a small one that fits in a single record. */
static bool await_hello(struct tls_gate *gate, struct evbuffer *wire, GError **error)
{
    const uint8_t *start = evbuffer_pullup(wire, SSL3_RT_HEADER_LENGTH + SSL3_HM_HEADER_LENGTH);
    if (!start)
        return true;
    const uint8_t *message = start + SSL3_RT_HEADER_LENGTH;
    int record_size = start[3] << 8 | start[4];
    int message_size = message[1] << 16 | message[2] << 8 | message[3];
    if (record_size > MAX_HELLO_SIZE || message_size + SSL3_HM_HEADER_LENGTH != record_size)
        return fail_with(error, "its first message in TLS is too large, or in pieces");
    int size = SSL3_RT_HEADER_LENGTH + record_size;
    if (evbuffer_get_length(wire) >= (size_t)size)
        choose_secret(gate, wire, size);
    return true;
}

static bool receive(struct gate *interface, struct evbuffer *wire, struct evbuffer *plain,
                    struct evbuffer *reply, GError **error)
{
    struct tls_gate *gate = (struct tls_gate *)interface;
    if (!gate->ssl && !await_hello(gate, wire, error))
        return false;
    SSL *ssl = gate->ssl;
    if (!ssl)
        return true;
    uint8_t bytes[RECORD_SIZE];
    int size;
    ERR_clear_error();
    do {
        size = evbuffer_remove(wire, bytes, sizeof bytes);
        BIO_write(SSL_get_rbio(ssl), bytes, size);
        while ((size = SSL_read(ssl, bytes, sizeof bytes)) > 0)
            evbuffer_add(plain, bytes, size);
    } while (SSL_get_error(ssl, size) == SSL_ERROR_WANT_READ && evbuffer_get_length(wire) > 0);

    bool sound = SSL_get_error(ssl, size) == SSL_ERROR_WANT_READ;
    interface->open |= SSL_is_init_finished(ssl);
    flush(ssl, reply);
    return sound || explain_failure(interface, error);
}

static void send_through(struct gate *interface, struct evbuffer *plain, struct evbuffer *wire)
{
    SSL *ssl = ((struct tls_gate *)interface)->ssl;
    uint8_t bytes[RECORD_SIZE];
    int size;
    while ((size = evbuffer_remove(plain, bytes, sizeof bytes)) > 0) {
        SSL_write(ssl, bytes, size);
        flush(ssl, wire);
    }
}

static void free_gate(struct gate *interface)
{
    SSL_free(((struct tls_gate *)interface)->ssl);
    g_free(interface);
}

struct gate *tls_gate_new(struct tls_keys *keys, enum gate_side side)
{
    struct tls_gate *gate = g_new(struct tls_gate, 1);
    *gate = (struct tls_gate){{.receive = receive, .send = send_through, .free = free_gate},
                              .keys = keys};
    if (side == GATE_DIALLER)
        begin(gate, 0, side);
    return &gate->interface;
}
