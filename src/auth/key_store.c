#include "auth/key_store.h"

#include <openssl/err.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>

#include "base/error.h"

#define JKS_MAGIC "\xFE\xED\xFE\xED"
#define JCEKS_MAGIC "\xCE\xCE\xCE\xCE"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PKCS12, PKCS12_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free)

/* Skips a key that @key_password does not open. */
static void read_bag(struct key_store *store, const PKCS12_SAFEBAG *bag, const char *key_password)
{
    int type = PKCS12_SAFEBAG_get_nid(bag);
    X509 *certificate = type == NID_certBag ? PKCS12_SAFEBAG_get1_cert(bag) : NULL;
    if (certificate)
        sk_X509_push(store->certificates, certificate);
    if (store->key || (type != NID_keyBag && type != NID_pkcs8ShroudedKeyBag))
        return;
    g_autoptr(PKCS8_PRIV_KEY_INFO) opened =
        type == NID_keyBag ? NULL : PKCS12_decrypt_skey(bag, key_password, -1);
    const PKCS8_PRIV_KEY_INFO *key = type == NID_keyBag ? PKCS12_SAFEBAG_get0_p8inf(bag) : opened;
    store->key = key ? EVP_PKCS82PKEY(key) : NULL;
}

/* PKCS12_parse() would be shorter, but it has one password for both the store and the key. */
static bool read_safes(struct key_store *store, const PKCS12 *archive, const char *password,
                       const char *key_password)
{
    STACK_OF(PKCS7) *safes = PKCS12_unpack_authsafes(archive);
    bool readable = safes != NULL;
    for (int i = 0; readable && i < sk_PKCS7_num(safes); i++) {
        PKCS7 *safe = sk_PKCS7_value(safes, i);
        STACK_OF(PKCS12_SAFEBAG) *bags = PKCS7_type_is_encrypted(safe)
                                             ? PKCS12_unpack_p7encdata(safe, password, -1)
                                             : PKCS12_unpack_p7data(safe);
        readable = bags != NULL;
        for (int n = 0; n < sk_PKCS12_SAFEBAG_num(bags); n++)
            read_bag(store, sk_PKCS12_SAFEBAG_value(bags, n), key_password);
        sk_PKCS12_SAFEBAG_pop_free(bags, PKCS12_SAFEBAG_free);
    }
    sk_PKCS7_pop_free(safes, PKCS7_free);
    return readable;
}

static bool read_archive(struct key_store *store, PKCS12 *archive, const char *password,
                         const char *key_password)
{
    if (password && PKCS12_mac_present(archive) && !PKCS12_verify_mac(archive, password, -1))
        return false;
    if (!password)
        password = "";
    /* Java 8 and OpenSSL 1 encrypted certificates with RC2, which is now in this provider. */
    OSSL_PROVIDER *legacy = OSSL_PROVIDER_try_load(NULL, "legacy", true);
    bool readable = read_safes(store, archive, password, key_password ? key_password : password);
    if (legacy)
        OSSL_PROVIDER_unload(legacy);
    return readable;
}

static bool explain_format(const char *path, const char *bytes, GError **error)
{
    if (!g_str_has_prefix(bytes, JKS_MAGIC) && !g_str_has_prefix(bytes, JCEKS_MAGIC))
        return fail_with(error, "%s is not a store in PKCS#12", path);
    g_autofree char *quoted = g_shell_quote(path);
    return fail_with(error,
                     "%s is in a format that only Java reads. Spark reads PKCS#12 too, so convert "
                     "it in place: keytool -importkeystore -srckeystore %s -destkeystore %s "
                     "-deststoretype pkcs12",
                     path, quoted, quoted);
}

struct key_store *key_store_read(const char *path, const char *password, const char *key_password,
                                 GError **error)
{
    g_autofree char *bytes = NULL;
    size_t size;
    if (!g_file_get_contents(path, &bytes, &size, error))
        return NULL;
    g_autoptr(PKCS12) archive =
        d2i_PKCS12(NULL, &(const uint8_t *){(const uint8_t *)bytes}, (long)size);
    g_autoptr(KeyStore) store = g_new(struct key_store, 1);
    *store = (struct key_store){.certificates = sk_X509_new_null()};
    bool readable = archive ? read_archive(store, archive, password, key_password) ||
                                  fail_with(error, "the password of %s is %s", path,
                                            password ? "wrong" : "not set")
                            : explain_format(path, bytes, error);
    ERR_clear_error();
    return readable ? g_steal_pointer(&store) : NULL;
}

X509 *key_store_own_certificate(const struct key_store *store)
{
    for (int i = 0; store->key && i < sk_X509_num(store->certificates); i++) {
        X509 *certificate = sk_X509_value(store->certificates, i);
        if (EVP_PKEY_eq(X509_get0_pubkey(certificate), store->key) == 1)
            return certificate;
    }
    return NULL;
}

void key_store_free(struct key_store *store)
{
    EVP_PKEY_free(store->key);
    sk_X509_pop_free(store->certificates, X509_free);
    g_free(store);
}
