/* request_checks.h - checks on the headers of an HTTP request, which decide whether it is served. A
 * header that is absent is passed as NULL. */
#pragma once

#include "settings/settings.h"

/* Whether a browser sent the request on behalf of a page from another origin (cross-site request
 * forgery). The arguments are the headers Sec-Fetch-Site, Origin and Host. */
bool is_cross_origin(const char *site, const char *origin, const char *host);

/* Whether the Host header has a name that is not ours, on a daemon that has neither a secret nor
 * spark.firesteel.allowUnauthenticated. Such a daemon is protected only by listening on loopback. A
 * web site could get round that by making its own name resolve to 127.0.0.1 (DNS rebinding), but
 * its requests would then carry its name. */
bool may_be_dns_rebinding(const char *host, const struct settings *settings);
