/* https.h - where a daemon serves HTTPS. spark.firesteel.https.* turns the web and REST ports
 * themselves into HTTPS. spark.ssl.standalone.* does as Spark does: the pages move to a port of
 * their own, the web port redirects there, and REST is left as it is. */
#pragma once

#include "net/certificates.h"
#include "web/http.h"

/* The port to serve the pages on, or 0 for any that is free. */
uint16_t pages_port(const struct settings *settings);

/* If the pages have a port of their own, which is *@port, sets @server to one that listens on the
 * web port and redirects there. @port is borrowed. */
bool https_open_redirect(struct loop *loop, const struct settings *settings, const uint16_t *port,
                         struct http_server **server, GError **error);

/* The http:// or https:// URL of the pages, and of REST, if they are on @port. */
char *web_url(const struct settings *settings, const char *host, unsigned port);
char *rest_url(const struct settings *settings, const char *host, unsigned port);
