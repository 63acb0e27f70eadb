#include "net/certificates.h"

#include <openssl/err.h>

#include "auth/key_store.h"
#include "auth/tls_gate.h"
#include "base/error.h"
#include "settings/ssl_options.h"

#define HTTPS_PREFIX "spark.firesteel.https."

/* One of Spark's namespaces, as ssl_options.h describes. */
struct namespace
{
    const char *prefix;
    GTree *options;
};

/* A file, and the setting that names it. */
struct file {
    const char *prefix;
    const char *name;
    const char *path;
};

static const char *option(struct namespace namespace, const char *name)
{
    return g_tree_lookup(namespace.options, name);
}

static struct file file_of(struct namespace namespace, const char *name)
{
    return (struct file){namespace.prefix, name, option(namespace, name)};
}

static bool blame(struct file file, GError **error)
{
    g_prefix_error(error, "%s%s: ", file.prefix, file.name);
    return false;
}

static bool fail_to_use(struct file file, const char *wanted, GError **error)
{
    unsigned long cause = ERR_get_error();
    ERR_clear_error();
    if (ERR_SYSTEM_ERROR(cause))
        fail_with(error, "cannot read %s: %s", file.path, g_strerror(ERR_GET_REASON(cause)));
    else
        fail_with(error, "%s is not %s (%s)", file.path, wanted, ERR_reason_error_string(cause));
    return blame(file, error);
}

/* ---- What we present ---- */

static bool present_pem(SSL_CTX *tls, struct file chain, struct file key, const char *password,
                        GError **error)
{
    /* With no password at all, OpenSSL would ask the terminal for one. */
    SSL_CTX_set_default_passwd_cb_userdata(tls, (char *)(password ? password : ""));
    if (!SSL_CTX_use_certificate_chain_file(tls, chain.path))
        return fail_to_use(chain, "a certificate chain in PEM", error);
    bool usable = SSL_CTX_use_PrivateKey_file(tls, key.path, SSL_FILETYPE_PEM) &&
                  SSL_CTX_check_private_key(tls);
    SSL_CTX_set_default_passwd_cb_userdata(tls, "");
    return usable || fail_to_use(key,
                                 password ? "the certificate's key, in PEM with that password"
                                          : "the certificate's key, in PEM with no passphrase",
                                 error);
}

static bool present_https(SSL_CTX *tls, const struct settings *settings, GError **error)
{
    if (!settings->https_certificate || !settings->https_key)
        return fail_with(error,
                         "HTTPS needs both " HTTPS_PREFIX "certificate and " HTTPS_PREFIX "key");
    return present_pem(tls, (struct file){HTTPS_PREFIX, "certificate", settings->https_certificate},
                       (struct file){HTTPS_PREFIX, "key", settings->https_key}, NULL, error);
}

static bool present_key_store(SSL_CTX *tls, struct namespace namespace, GError **error)
{
    struct file file = file_of(namespace, "keyStore");
    g_autoptr(KeyStore) store = key_store_read(file.path, option(namespace, "keyStorePassword"),
                                               option(namespace, "keyPassword"), error);
    if (!store)
        return blame(file, error);
    X509 *own = key_store_own_certificate(store);
    if (!own) {
        fail_with(error, "%s holds no key with a certificate, or %skeyPassword is wrong", file.path,
                  file.prefix);
        return blame(file, error);
    }
    /* The store may hold other certificates too, in any order. */
    STACK_OF(X509) *chain = X509_build_chain(own, store->certificates, NULL, true, NULL, NULL);
    X509_free(sk_X509_shift(chain));
    bool usable = SSL_CTX_use_cert_and_key(tls, own, store->key, chain, true);
    sk_X509_pop_free(chain, X509_free);
    return usable || fail_to_use(file, "usable", error);
}

static bool present(SSL_CTX *tls, struct namespace namespace, GError **error)
{
    if (!ssl_options_use_pem(namespace.options))
        return present_key_store(tls, namespace, error);
    return present_pem(tls, file_of(namespace, "certChain"), file_of(namespace, "privateKey"),
                       option(namespace, "privateKeyPassword"), error);
}

/* ---- What we trust ---- */

/* Java does not check the dates of a certificate that is itself trusted. keytool's expire after 90
 * days, so a cluster that works may well have such a one. */
static int forgive_trusted_dates(int valid, X509_STORE_CTX *check)
{
    int problem = X509_STORE_CTX_get_error(check);
    if (valid ||
        (problem != X509_V_ERR_CERT_HAS_EXPIRED && problem != X509_V_ERR_CERT_NOT_YET_VALID) ||
        X509_STORE_CTX_get_error_depth(check) < X509_STORE_CTX_get_num_untrusted(check))
        return valid;
    X509_STORE_CTX_set_error(check, X509_V_OK);
    return true;
}

/* As in Java, any trusted certificate ends a chain, even one that is not a root. */
static void verify_peers(SSL_CTX *tls, int mode)
{
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(tls), X509_V_FLAG_PARTIAL_CHAIN);
    SSL_CTX_set_verify(tls, SSL_VERIFY_PEER | mode, forgive_trusted_dates);
}

static void trust_all_of(SSL_CTX *tls, STACK_OF(X509) * certificates)
{
    for (int i = 0; i < sk_X509_num(certificates); i++)
        X509_STORE_add_cert(SSL_CTX_get_cert_store(tls), sk_X509_value(certificates, i));
}

static void trust_own_chain(SSL_CTX *tls)
{
    STACK_OF(X509) *chain = NULL;
    SSL_CTX_get0_chain_certs(tls, &chain);
    trust_all_of(tls, chain);
    X509_STORE_add_cert(SSL_CTX_get_cert_store(tls), SSL_CTX_get0_certificate(tls));
}

static bool trust_store(SSL_CTX *tls, struct namespace namespace, GError **error)
{
    struct file file = file_of(namespace, "trustStore");
    g_autoptr(KeyStore) store =
        key_store_read(file.path, option(namespace, "trustStorePassword"), NULL, error);
    if (store && sk_X509_num(store->certificates) > 0) {
        trust_all_of(tls, store->certificates);
        return true;
    }
    if (store)
        fail_with(error, "%s holds no certificate", file.path);
    return blame(file, error);
}

/* ---- Protocols and ciphers ---- */

static bool restrict_ciphers(SSL_CTX *tls, struct namespace namespace, GError **error)
{
    const char *algorithms = option(namespace, "enabledAlgorithms");
    if (!algorithms || !*algorithms)
        return true;
    /* OpenSSL keeps TLS 1.3's suites apart. Only the older ones name a key exchange. */
    g_autoptr(GString) older = g_string_new(NULL);
    g_autoptr(GString) newer = g_string_new(NULL);
    g_auto(GStrv) names = g_strsplit(algorithms, ",", -1);
    for (char **name = names; *name; name++) {
        const char *known = OPENSSL_cipher_name(g_strstrip(*name));
        GString *list = strstr(*name, "_WITH_") ? older : newer;
        if (!g_str_equal(known, "(NONE)"))
            g_string_append_printf(list, "%s%s", list->len ? ":" : "", known);
    }
    bool has_newer = newer->len > 0 && SSL_CTX_set_ciphersuites(tls, newer->str);
    bool has_older = older->len > 0 && SSL_CTX_get_min_proto_version(tls) < TLS1_3_VERSION &&
                     SSL_CTX_set_cipher_list(tls, older->str);
    ERR_clear_error();
    if (!has_newer)
        SSL_CTX_set_max_proto_version(tls, TLS1_2_VERSION);
    if (!has_older)
        SSL_CTX_set_min_proto_version(tls, TLS1_3_VERSION);
    return has_newer || has_older ||
           fail_with(error,
                     "%senabledAlgorithms: none of them is a cipher suite that OpenSSL has for "
                     "this protocol",
                     namespace.prefix);
}

static bool configure(SSL_CTX *tls, struct namespace namespace, GError **error)
{
    if (g_strcmp0(option(namespace, "protocol"), "TLSv1.3") == 0)
        SSL_CTX_set_min_proto_version(tls, TLS1_3_VERSION);
    SSL_CTX_set_dh_auto(tls, true);
    /* OpenSSL would otherwise lengthen our chain with what we trust. */
    SSL_CTX_set_mode(tls, SSL_MODE_NO_AUTO_CHAIN);
    return restrict_ciphers(tls, namespace, error) && present(tls, namespace, error);
}

/* ---- A context for each kind of connection ---- */

/* As in Spark, a key store with no trust store trusts anyone, and host names are not checked. */
static bool configure_rpc(SSL_CTX *tls, const struct settings *settings, GError **error)
{
    struct namespace rpc = {SSL_RPC_PREFIX, settings->rpc_ssl};
    tls_tune_for_links(tls);
    if (!configure(tls, rpc, error))
        return false;
    if (ssl_options_use_pem(rpc.options))
        trust_own_chain(tls);
    else if (!option(rpc, "trustStore"))
        return true;
    else if (!trust_store(tls, rpc, error))
        return false;
    verify_peers(tls, 0);
    return true;
}

static bool configure_web(SSL_CTX *tls, const struct settings *settings, GError **error)
{
    struct namespace web = {SSL_WEB_PREFIX, settings->web_ssl};
    if (!settings->web_ssl_enabled)
        return present_https(tls, settings, error);
    if (!configure(tls, web, error))
        return false;
    if (g_strcmp0(option(web, "needClientAuth"), "true") != 0)
        return true;
    verify_peers(tls, SSL_VERIFY_FAIL_IF_NO_PEER_CERT);
    /* Without an id, OpenSSL fails a verified client that resumes its session. */
    SSL_CTX_set_session_id_context(tls, (const uint8_t *)"web", strlen("web"));
    if (option(web, "trustStore"))
        return trust_store(tls, web, error);
    trust_own_chain(tls);
    return true;
}

static bool configure_web_client(SSL_CTX *tls, const struct settings *settings, GError **error)
{
    struct namespace web = {SSL_WEB_PREFIX, settings->web_ssl};
    SSL_CTX_set_default_verify_paths(tls);
    verify_peers(tls, 0);
    if (!tls_is_on(settings, TLS_WEB))
        return true;
    if (!(settings->web_ssl_enabled ? present(tls, web, error)
                                    : present_https(tls, settings, error)))
        return false;
    trust_own_chain(tls);
    return !option(web, "trustStore") || trust_store(tls, web, error);
}

bool tls_is_on(const struct settings *settings, enum tls_use use)
{
    bool https = settings->https_certificate || settings->https_key;
    return (use == TLS_RPC && settings->rpc_ssl_enabled) || (use == TLS_REST && https) ||
           (use == TLS_WEB && (https || settings->web_ssl_enabled));
}

SSL_CTX *certificates_load(const struct settings *settings, enum tls_use use, GError **error)
{
    static bool (*const configurers[])(SSL_CTX *, const struct settings *, GError **) = {
        [TLS_RPC] = configure_rpc,
        [TLS_WEB] = configure_web,
        [TLS_REST] = present_https,
        [TLS_WEB_CLIENT] = configure_web_client,
    };
    g_autoptr(SSL_CTX) tls = SSL_CTX_new(TLS_method());
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    return configurers[use](tls, settings, error) ? g_steal_pointer(&tls) : NULL;
}

static const char *certificate_path(const struct settings *settings, enum tls_use use)
{
    if (use == TLS_REST || (use == TLS_WEB && !settings->web_ssl_enabled))
        return settings->https_certificate;
    GTree *options = use == TLS_RPC ? settings->rpc_ssl : settings->web_ssl;
    return g_tree_lookup(options, ssl_options_use_pem(options) ? "certChain" : "keyStore");
}

void certificates_reload(const struct settings *settings, enum tls_use use, SSL_CTX **context)
{
    if (!*context)
        return;
    g_autoptr(GError) error = NULL;
    SSL_CTX *fresh = certificates_load(settings, use, &error);
    if (!fresh) {
        g_warning("keeping the old certificate: %s", error->message);
        return;
    }
    if (use != TLS_WEB_CLIENT &&
        X509_cmp(SSL_CTX_get0_certificate(fresh), SSL_CTX_get0_certificate(*context)) != 0)
        g_info("serving the new certificate in %s", certificate_path(settings, use));
    SSL_CTX_free(*context);
    *context = fresh;
}

bool certificates_check(const struct settings *settings, GError **error)
{
    for (enum tls_use use = TLS_WEB; use <= TLS_REST; use++) {
        if (!tls_is_on(settings, use))
            continue;
        g_autoptr(SSL_CTX) tls = certificates_load(settings, use, error);
        if (!tls)
            return false;
    }
    return true;
}
