/* https.h - a daemon's certificate and key. */
#pragma once

#include <openssl/ssl.h>

#include "settings/settings.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

static inline bool https_is_on(const struct settings *settings)
{
    return settings->https_certificate || settings->https_key;
}

/* Reads both files, and checks that they belong together. */
SSL_CTX *https_load(const struct settings *settings, GError **error);

/* Whether https_load() succeeds, or HTTPS is off. */
bool https_check(const struct settings *settings, GError **error);

/* The http:// or https:// URL of @port, depending on whether HTTPS is configured. */
char *web_url(const struct settings *settings, const char *host, unsigned port);
