#include "web/https.h"

#include <openssl/err.h>

#include "base/address.h"
#include "base/error.h"

#define CERTIFICATE "spark.firesteel.https.certificate"
#define KEY "spark.firesteel.https.key"

static bool fail_to_use(const char *setting, const char *path, const char *wanted, GError **error)
{
    unsigned long cause = ERR_get_error();
    ERR_clear_error();
    if (ERR_SYSTEM_ERROR(cause))
        return fail_with(error, "%s: cannot read %s: %s", setting, path,
                         g_strerror(ERR_GET_REASON(cause)));
    return fail_with(error, "%s: %s is not %s (%s)", setting, path, wanted,
                     ERR_reason_error_string(cause));
}

static bool use_files(SSL_CTX *tls, const char *certificate, const char *key, GError **error)
{
    if (!certificate || !key)
        return fail_with(error, "HTTPS needs both " CERTIFICATE " and " KEY);
    if (!SSL_CTX_use_certificate_chain_file(tls, certificate))
        return fail_to_use(CERTIFICATE, certificate, "a certificate chain in PEM", error);
    if (!SSL_CTX_use_PrivateKey_file(tls, key, SSL_FILETYPE_PEM) || !SSL_CTX_check_private_key(tls))
        return fail_to_use(KEY, key, "the certificate's key, in PEM with no passphrase", error);
    return true;
}

SSL_CTX *https_load(const struct settings *settings, GError **error)
{
    g_autoptr(SSL_CTX) tls = SSL_CTX_new(TLS_server_method());
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    /* OpenSSL would otherwise ask the terminal for a passphrase. */
    SSL_CTX_set_default_passwd_cb_userdata(tls, "");
    if (!use_files(tls, settings->https_certificate, settings->https_key, error))
        return NULL;
    return g_steal_pointer(&tls);
}

bool https_check(const struct settings *settings, GError **error)
{
    g_autoptr(SSL_CTX) tls = https_is_on(settings) ? https_load(settings, error) : NULL;
    return tls || !https_is_on(settings);
}

char *web_url(const struct settings *settings, const char *host, unsigned port)
{
    g_autofree char *address = address_format(host, port);
    return g_strconcat(https_is_on(settings) ? "https://" : "http://", address, NULL);
}
