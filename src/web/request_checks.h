/* request_checks.h - what a request's headers say about whether to serve it. Any may be NULL. */
#pragma once

#include "settings/settings.h"

#define BEARER "Bearer "

/* Whether the value of an Authorization header presents @token. */
bool has_bearer_token(const char *authorization, const char *token);

/* Whether a page of another origin made a browser send it, by Sec-Fetch-Site, Origin and Host. */
bool is_cross_origin(const char *site, const char *origin, const char *host);

/* Whether a Host header may have come by DNS rebinding: a site points its own name at loopback,
 * and its pages are then of our origin. That matters only where loopback is the one defence. */
bool may_be_dns_rebinding(const char *host, const struct settings *settings);
