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
    /* In a ClientHello, the one pre-shared key comes last. Its identity is followed by an age, two
     * sizes and a binder. */
    AFTER_IDENTITY = 4 + 2 + 1 + SHA256_DIGEST_LENGTH,
};

struct tls_keys {
    SSL_CTX *context;
    const struct keyring *keyring;
};

struct tls_gate {
    struct gate interface;
    enum gate_side side;
    SSL *ssl; /* reads from and writes to memory */
    bool awaits_hello;

    /* With a pre-shared key, an acceptor has no @ssl before the ClientHello. */
    const struct tls_keys *keys;
    uint8_t key[SECRET_KEY_SIZE];

    /* With certificates; these may be NULL. */
    struct gate *inner;
    struct evbuffer
        *inner_wire; /* decrypted, and waiting for the rest of a step of its handshake */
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

void tls_tune_for_links(SSL_CTX *context)
{
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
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
    tls_tune_for_links(context);
    return keys;
}

void tls_keys_free(struct tls_keys *keys)
{
    if (!keys)
        return;
    SSL_CTX_free(keys->context);
    g_free(keys);
}

/* ---- The handshake ---- */

static void begin(struct tls_gate *gate, SSL_CTX *context)
{
    SSL_free(gate->ssl);
    SSL *ssl = gate->ssl = SSL_new(context);
    SSL_set_app_data(ssl, gate);
    SSL_set_bio(ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    (gate->side == GATE_DIALLER ? SSL_set_connect_state : SSL_set_accept_state)(ssl);
}

/* Begins the handshake afresh, with the keyring's secret at @index. */
static void begin_with_secret(struct tls_gate *gate, size_t index)
{
    const struct keyring *keyring = gate->keys->keyring;
    secret_link_key(keyring->secrets[index], gate->key);
    gate->interface.secret_id = keyring->ids[index];
    begin(gate, gate->keys->context);
    /* We verify certificates and trust no authority, so a server that offers a certificate instead
     * of the pre-shared key is rejected. */
    if (gate->side == GATE_DIALLER)
        SSL_set_verify(gate->ssl, SSL_VERIFY_PEER, NULL);
}

/* A ClientHello does not say which secret it was made with, but OpenSSL refuses it under any other.
 * So we try each. The last needs no trial, and leaves the ClientHello in @wire. */
static void choose_secret(struct tls_gate *gate, struct evbuffer *wire, int hello_size)
{
    size_t last = gate->keys->keyring->count - 1;
    for (size_t i = 0; i < last; i++) {
        begin_with_secret(gate, i);
        ERR_clear_error();
        BIO_write(SSL_get_rbio(gate->ssl), evbuffer_pullup(wire, hello_size), hello_size);
        if (SSL_get_error(gate->ssl, SSL_do_handshake(gate->ssl)) == SSL_ERROR_WANT_READ) {
            evbuffer_drain(wire, hello_size);
            return;
        }
    }
    begin_with_secret(gate, last);
}

/* The size of the ClientHello's record, 0 until all of it has arrived, or -1 if we refuse it.
 * OpenSSL allocates as much as a ClientHello's header claims, up to 128 KiB, before the peer has
 * authenticated. So we accept only a small one that fits in a single record. */
static int hello_size_of(struct evbuffer *wire)
{
    const uint8_t *start = evbuffer_pullup(wire, SSL3_RT_HEADER_LENGTH + SSL3_HM_HEADER_LENGTH);
    if (!start)
        return 0;
    const uint8_t *message = start + SSL3_RT_HEADER_LENGTH;
    int record_size = start[3] << 8 | start[4];
    int message_size = message[1] << 16 | message[2] << 8 | message[3];
    if (record_size > MAX_HELLO_SIZE || message_size + SSL3_HM_HEADER_LENGTH != record_size)
        return -1;
    int size = SSL3_RT_HEADER_LENGTH + record_size;
    return evbuffer_get_length(wire) >= (size_t)size ? size : 0;
}

enum tls_hello tls_classify_hello(struct evbuffer *wire)
{
    int size = hello_size_of(wire);
    if (size == 0)
        return HELLO_INCOMPLETE;
    int offset = size - AFTER_IDENTITY - (int)strlen(IDENTITY);
    bool native =
        offset > 0 && memcmp(evbuffer_pullup(wire, size) + offset, IDENTITY, strlen(IDENTITY)) == 0;
    return native ? HELLO_NATIVE : HELLO_OTHER;
}

static bool await_hello(struct tls_gate *gate, struct evbuffer *wire, GError **error)
{
    int size = hello_size_of(wire);
    gate->awaits_hello = size <= 0;
    if (size > 0 && gate->keys)
        choose_secret(gate, wire, size);
    return size >= 0 || fail_with(error, "its first message in TLS is too large, or in pieces");
}

static bool explain_failure(const struct tls_gate *gate, GError **error)
{
    unsigned long cause = ERR_get_error();
    const char *reason = ERR_reason_error_string(cause);
    ERR_clear_error();
    const char *problem = "it does not hold the same secret";
    if (gate->interface.open) {
        problem = "its stream is broken";
    } else if (!gate->keys && ERR_GET_REASON(cause) == SSL_R_CERTIFICATE_VERIFY_FAILED) {
        problem = "spark.ssl.rpc.trustStore or .certChain does not trust its certificate";
        reason = X509_verify_cert_error_string(SSL_get_verify_result(gate->ssl));
    } else if (!gate->keys) {
        problem = "it does not trust our certificate, or its spark.ssl.rpc settings differ";
    }
    return fail_with(error, "%s (TLS: %s)", problem, reason ? reason : "closed");
}

/* ---- Records ---- */

static void flush(SSL *ssl, struct evbuffer *records)
{
    uint8_t bytes[RECORD_SIZE];
    int size;
    while ((size = BIO_read(SSL_get_wbio(ssl), bytes, sizeof bytes)) > 0)
        evbuffer_add(records, bytes, size);
}

static bool decrypt(struct tls_gate *gate, struct evbuffer *records, struct evbuffer *plain,
                    struct evbuffer *reply, GError **error)
{
    SSL *ssl = gate->ssl;
    uint8_t bytes[RECORD_SIZE];
    int size;
    ERR_clear_error();
    do {
        size = evbuffer_remove(records, bytes, sizeof bytes);
        BIO_write(SSL_get_rbio(ssl), bytes, size);
        while ((size = SSL_read(ssl, bytes, sizeof bytes)) > 0)
            evbuffer_add(plain, bytes, size);
    } while (SSL_get_error(ssl, size) == SSL_ERROR_WANT_READ && evbuffer_get_length(records) > 0);

    int outcome = SSL_get_error(ssl, size);
    flush(ssl, reply);
    /* A JVM says goodbye before it closes its socket, and its last frames must still be read. */
    if (outcome == SSL_ERROR_ZERO_RETURN && !gate->keys) {
        BIO_reset(SSL_get_rbio(ssl));
        evbuffer_drain(records, SIZE_MAX);
        return true;
    }
    return outcome == SSL_ERROR_WANT_READ || explain_failure(gate, error);
}

static void encrypt_all(SSL *ssl, struct evbuffer *plain, struct evbuffer *records)
{
    uint8_t bytes[RECORD_SIZE];
    int size;
    while ((size = evbuffer_remove(plain, bytes, sizeof bytes)) > 0) {
        SSL_write(ssl, bytes, size);
        flush(ssl, records);
    }
}

/* ---- An inner gate ----
 *
 * Its handshake runs inside TLS. But once it is open, it is on the outside: where Spark has both
 * TLS and its own encryption, it encrypts the records of TLS, and not what they carry. */

typedef struct evbuffer Evbuffer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evbuffer, evbuffer_free)

static bool open_inner(struct tls_gate *gate, struct evbuffer *wire, struct evbuffer *plain,
                       struct evbuffer *reply, GError **error)
{
    struct gate *inner = gate->inner;
    gate->interface.refusing = false;
    if (!decrypt(gate, wire, gate->inner_wire, reply, error))
        return false;
    if (!SSL_is_init_finished(gate->ssl))
        return true;
    g_autoptr(Evbuffer) steps = evbuffer_new();
    bool passed = inner->receive(inner, gate->inner_wire, plain, steps, error);
    encrypt_all(gate->ssl, steps, reply);
    gate->interface.open = inner->open;
    gate->interface.secret_id = inner->secret_id;
    gate->interface.refusing = inner->refusing;
    return passed;
}

static bool receive_through_inner(struct tls_gate *gate, struct evbuffer *wire,
                                  struct evbuffer *plain, struct evbuffer *reply, GError **error)
{
    struct gate *inner = gate->inner;
    g_autoptr(Evbuffer) records = evbuffer_new();
    g_autoptr(Evbuffer) answers = evbuffer_new();
    bool passed = inner->receive(inner, wire, records, reply, error) &&
                  decrypt(gate, records, plain, answers, error);
    inner->send(inner, answers, reply);
    return passed;
}

/* ---- The gate ---- */

static bool receive(struct gate *interface, struct evbuffer *wire, struct evbuffer *plain,
                    struct evbuffer *reply, GError **error)
{
    struct tls_gate *gate = (struct tls_gate *)interface;
    if (gate->awaits_hello && !await_hello(gate, wire, error))
        return false;
    if (gate->awaits_hello)
        return true;
    if (gate->inner)
        return (interface->open ? receive_through_inner : open_inner)(gate, wire, plain, reply,
                                                                      error);
    bool passed = decrypt(gate, wire, plain, reply, error);
    interface->open |= SSL_is_init_finished(gate->ssl);
    return passed;
}

static void send_through(struct gate *interface, struct evbuffer *plain, struct evbuffer *wire)
{
    const struct tls_gate *gate = (struct tls_gate *)interface;
    g_autoptr(Evbuffer) records = gate->inner ? evbuffer_new() : NULL;
    encrypt_all(gate->ssl, plain, records ? records : wire);
    if (gate->inner)
        gate->inner->send(gate->inner, records, wire);
}

static void free_gate(struct gate *interface)
{
    struct tls_gate *gate = (struct tls_gate *)interface;
    if (gate->inner) {
        gate->inner->free(gate->inner);
        evbuffer_free(gate->inner_wire);
    }
    SSL_free(gate->ssl);
    g_free(gate);
}

static struct tls_gate *allocate(enum gate_side side)
{
    struct tls_gate *gate = g_new(struct tls_gate, 1);
    *gate = (struct tls_gate){{.receive = receive, .send = send_through, .free = free_gate},
                              .side = side,
                              .awaits_hello = side == GATE_ACCEPTOR};
    return gate;
}

struct gate *tls_gate_new(struct tls_keys *keys, enum gate_side side)
{
    struct tls_gate *gate = allocate(side);
    gate->keys = keys;
    if (side == GATE_DIALLER)
        begin_with_secret(gate, 0);
    return &gate->interface;
}

struct gate *tls_gate_around(struct gate *inner, SSL_CTX *context, enum gate_side side)
{
    struct tls_gate *gate = allocate(side);
    gate->inner = inner;
    gate->inner_wire = inner ? evbuffer_new() : NULL;
    begin(gate, context);
    return &gate->interface;
}
