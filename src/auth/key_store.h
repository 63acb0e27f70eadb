/* key_store.h - reads a key store or a trust store in PKCS#12, as keytool and OpenSSL write them.
 */
#pragma once

#include <glib.h>
#include <openssl/x509.h>

struct key_store {
    EVP_PKEY *key; /* the first one, or NULL */
    STACK_OF(X509) * certificates;
};

/* A password may be NULL, and @key_password then is the store's. The error for a store in one of
 * Java's own formats ends with the command that converts it. */
struct key_store *key_store_read(const char *path, const char *password, const char *key_password,
                                 GError **error);

/* The key's certificate, which is borrowed, or NULL. */
X509 *key_store_own_certificate(const struct key_store *store);

void key_store_free(struct key_store *store);
typedef struct key_store KeyStore;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KeyStore, key_store_free)
