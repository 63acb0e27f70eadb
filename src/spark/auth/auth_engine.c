#include "spark/auth/auth_engine.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <openssl/rand.h>

#include "spark/auth/digest.h"
#include "spark/rpc.h"
#include "spark/wire.h"

enum {
    AES_SIZE = 16, /* of a short key, a block and a tag */
    SALT_SIZE = 16,
    X25519_SIZE = 32,
};

/* A public key, encrypted with AES-GCM. */
struct box {
    uint8_t iv[12];
    uint8_t key[X25519_SIZE];
    uint8_t tag[AES_SIZE];
};

struct auth_engine {
    char *secret;
    int version;
    enum gate_side side;
    EVP_PKEY *pair;
    GString *transcript; /* the offers so far */
    GBytes *offer;
    EVP_CIPHER_CTX *outgoing;
    EVP_CIPHER_CTX *incoming;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_KDF, EVP_KDF_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_KDF_CTX, EVP_KDF_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY_CTX, EVP_PKEY_CTX_free)

struct span {
    const void *data;
    size_t size;
};

static void hkdf(uint8_t out[AES_SIZE], struct span key, struct span salt, struct span info)
{
    g_autoptr(EVP_KDF) kdf = EVP_KDF_fetch(NULL, OSSL_KDF_NAME_HKDF, NULL);
    g_autoptr(EVP_KDF_CTX) context = EVP_KDF_CTX_new(kdf);
    OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, "SHA256", 0),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_KEY, (void *)key.data, key.size),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_SALT, (void *)salt.data, salt.size),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_INFO, (void *)info.data, info.size),
        OSSL_PARAM_END,
    };
    if (EVP_KDF_derive(context, out, AES_SIZE, parameters) != 1)
        g_error("OpenSSL cannot derive a key");
}

/* Encrypts (@seal) or decrypts @box in place. The offers so far are its associated data, so it is
 * valid in this handshake only. Only decrypting can fail. */
static bool seal_or_open(const struct auth_engine *engine, const uint8_t *salt, struct box *box,
                         bool seal)
{
    g_autoptr(GString) bound = g_string_new(SPARK_SASL_USER);
    put_bytes(bound, salt, SALT_SIZE);
    put_bytes(bound, engine->transcript->str, engine->transcript->len);
    uint8_t key[AES_SIZE];
    hkdf(key, (struct span){engine->secret, strlen(engine->secret)}, (struct span){salt, SALT_SIZE},
         (struct span){bound->str, bound->len});

    g_autoptr(EVP_CIPHER_CTX) cipher = EVP_CIPHER_CTX_new();
    int size;
    return EVP_CipherInit(cipher, EVP_aes_128_gcm(), key, box->iv, seal) &&
           EVP_CipherUpdate(cipher, NULL, &size, (uint8_t *)bound->str, (int)bound->len) &&
           EVP_CipherUpdate(cipher, box->key, &size, box->key, sizeof box->key) &&
           (seal || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, sizeof box->tag, box->tag)) &&
           EVP_CipherFinal(cipher, key, &size) &&
           (!seal || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, sizeof box->tag, box->tag));
}

static GBytes *pack_offer(const uint8_t *salt, const struct box *box)
{
    GString *offer = g_string_new(NULL);
    put_number(offer, RPC_AUTH_ENGINE_TAG, 1);
    put_counted(offer, SPARK_SASL_USER, 4);
    put_number(offer, SALT_SIZE, 4);
    put_bytes(offer, salt, SALT_SIZE);
    put_number(offer, sizeof *box, 4);
    put_bytes(offer, box, sizeof *box);
    return g_string_free_to_bytes(offer);
}

static void record(struct auth_engine *engine, GBytes *offer)
{
    put_bytes(engine->transcript, g_bytes_get_data(offer, NULL), g_bytes_get_size(offer));
}

static void make_offer(struct auth_engine *engine)
{
    uint8_t salt[SALT_SIZE];
    struct box box;
    engine->pair = EVP_PKEY_Q_keygen(NULL, NULL, "X25519");
    if (!engine->pair || RAND_bytes(salt, sizeof salt) != 1 ||
        RAND_bytes(box.iv, sizeof box.iv) != 1 ||
        !EVP_PKEY_get_raw_public_key(engine->pair, box.key, &(size_t){sizeof box.key}) ||
        !seal_or_open(engine, salt, &box, true))
        g_error("OpenSSL cannot make a key");
    engine->offer = pack_offer(salt, &box);
    record(engine, engine->offer);
}

/* Returns the peer's public key, or NULL. */
static EVP_PKEY *open_offer(struct auth_engine *engine, GBytes *offer)
{
    struct cursor cursor = cursor_over(offer);
    cursor_take(&cursor, 1 + 4 + strlen(SPARK_SASL_USER) + 4);
    const uint8_t *salt = cursor_take(&cursor, SALT_SIZE);
    cursor_take(&cursor, 4);
    const struct box *sealed = (const struct box *)cursor_take(&cursor, sizeof *sealed);
    if (cursor.ran_out)
        return NULL;
    /* The bytes that we skipped are constants. Packing the offer again checks them. */
    g_autoptr(GBytes) expected = pack_offer(salt, sealed);
    struct box box = *sealed;
    if (!g_bytes_equal(offer, expected) || !seal_or_open(engine, salt, &box, false))
        return NULL;
    record(engine, offer);
    return EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, NULL, box.key, sizeof box.key);
}

static EVP_CIPHER_CTX *start_stream(const struct auth_engine *engine, struct span shared,
                                    bool to_dialler)
{
    struct span transcript = {engine->transcript->str, engine->transcript->len};
    const char *label = to_dialler ? "inputIv" : "outputIv";
    uint8_t counter[AES_SIZE];
    uint8_t key[AES_SIZE];
    hkdf(counter, shared, transcript, (struct span){label, strlen(label)});
    hkdf(key, shared, transcript, (struct span){"derivedKey", strlen("derivedKey")});

    /* Spark's version 1 skips the derivation, and takes the shared value itself for its key. */
    EVP_CIPHER_CTX *stream = EVP_CIPHER_CTX_new();
    if (engine->version == 1)
        EVP_EncryptInit(stream, EVP_aes_256_ctr(), shared.data, counter);
    else
        EVP_EncryptInit(stream, EVP_aes_128_ctr(), key, counter);
    return stream;
}

bool auth_engine_accept(struct auth_engine *engine, GBytes *offer)
{
    g_autoptr(EVP_PKEY) peer = open_offer(engine, offer);
    if (!peer)
        return false;
    if (engine->side == GATE_ACCEPTOR)
        make_offer(engine);

    uint8_t shared[X25519_SIZE];
    g_autoptr(EVP_PKEY_CTX) agreement = EVP_PKEY_CTX_new(engine->pair, NULL);
    if (EVP_PKEY_derive_init(agreement) != 1 || EVP_PKEY_derive_set_peer(agreement, peer) != 1 ||
        EVP_PKEY_derive(agreement, shared, &(size_t){sizeof shared}) != 1)
        return false;
    engine->outgoing =
        start_stream(engine, (struct span){shared, sizeof shared}, engine->side == GATE_ACCEPTOR);
    engine->incoming =
        start_stream(engine, (struct span){shared, sizeof shared}, engine->side == GATE_DIALLER);
    return true;
}

static void transform(EVP_CIPHER_CTX *stream, struct evbuffer *from, struct evbuffer *to)
{
    uint8_t bytes[16 << 10];
    int size;
    while ((size = evbuffer_remove(from, bytes, sizeof bytes)) > 0) {
        EVP_EncryptUpdate(stream, bytes, &size, bytes, size);
        evbuffer_add(to, bytes, size);
    }
}

void auth_engine_encrypt(struct auth_engine *engine, struct evbuffer *from, struct evbuffer *to)
{
    transform(engine->outgoing, from, to);
}

void auth_engine_decrypt(struct auth_engine *engine, struct evbuffer *from, struct evbuffer *to)
{
    transform(engine->incoming, from, to);
}

GBytes *auth_engine_offer(const struct auth_engine *engine)
{
    return engine->offer;
}

struct auth_engine *auth_engine_new(const char *secret, int version, enum gate_side side)
{
    struct auth_engine *engine = g_new(struct auth_engine, 1);
    *engine =
        (struct auth_engine){g_strdup(secret), version, side, .transcript = g_string_new(NULL)};
    if (side == GATE_DIALLER)
        make_offer(engine);
    return engine;
}

void auth_engine_free(struct auth_engine *engine)
{
    EVP_CIPHER_CTX_free(engine->incoming);
    EVP_CIPHER_CTX_free(engine->outgoing);
    g_bytes_unref(engine->offer);
    g_string_free(engine->transcript, TRUE);
    EVP_PKEY_free(engine->pair);
    g_free(engine->secret);
    g_free(engine);
}
