/* certificates.h - makes OpenSSL contexts from a daemon's settings: which certificate it presents,
 * which it trusts, and with which protocols and ciphers. Each call reads the files anew. */
#pragma once

#include <openssl/ssl.h>

#include "settings/settings.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

enum tls_use {
    TLS_WEB,  /* the web port: spark.ssl.standalone.*, or else spark.firesteel.https.* */
    TLS_RPC,  /* both ends of the links of Spark's peers: spark.ssl.rpc.* */
    TLS_REST, /* spark.firesteel.https.* alone, since Spark's REST has no TLS */
    /* Requests to other web ports. It trusts the system's authorities, and whatever the web port
     * trusts or presents. The caller sets the host name to be checked. */
    TLS_WEB_CLIENT,
    TLS_NEVER,
};

/* Whether the settings ask for TLS in this @use. */
bool tls_is_on(const struct settings *settings, enum tls_use use);

/* TLS must be on for @use, unless that is TLS_WEB_CLIENT. */
SSL_CTX *certificates_load(const struct settings *settings, enum tls_use use, GError **error);

/* Replaces *@context, unless it is NULL or the files are bad. Logs what has changed. */
void certificates_reload(const struct settings *settings, enum tls_use use, SSL_CTX **context);

/* Whether certificates_load() succeeds for every use that is on. */
bool certificates_check(const struct settings *settings, GError **error);
