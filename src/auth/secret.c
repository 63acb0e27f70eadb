#include "auth/secret.h"

#include <openssl/crypto.h>

enum {
    PASS_DIGITS = 32 /* 128 bits, for a shorter URL */
};

static GHmac *derive(const char *secret, const char *label)
{
    GHmac *hmac = g_hmac_new(G_CHECKSUM_SHA256, (const guchar *)secret, strlen(secret));
    g_hmac_update(hmac, (const guchar *)label, -1);
    return hmac;
}

void secret_link_key(const char *secret, uint8_t key[SECRET_KEY_SIZE])
{
    g_autoptr(GHmac) hmac = derive(secret, "firesteel link");
    g_hmac_get_digest(hmac, key, &(gsize){SECRET_KEY_SIZE});
}

char *secret_http_token(const char *secret)
{
    g_autoptr(GHmac) hmac = derive(secret, "firesteel http");
    return g_strdup(g_hmac_get_string(hmac));
}

char *secret_read_only_token(const char *secret)
{
    g_autoptr(GHmac) hmac = derive(secret, "firesteel http read-only");
    return g_strdup(g_hmac_get_string(hmac));
}

char *secret_zookeeper_password(const char *secret)
{
    g_autoptr(GHmac) hmac = derive(secret, "firesteel zookeeper");
    return g_strdup(g_hmac_get_string(hmac));
}

char *secret_pass(const char *secret, const char *scope)
{
    g_autoptr(GHmac) hmac = derive(secret, "firesteel pass ");
    g_hmac_update(hmac, (const guchar *)scope, -1);
    return g_strndup(g_hmac_get_string(hmac), PASS_DIGITS);
}

bool secret_equal(const char *presented, const char *expected)
{
    size_t size = strlen(expected);
    return strlen(presented) == size && CRYPTO_memcmp(presented, expected, size) == 0;
}
