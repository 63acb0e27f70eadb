/* http_connections.h - the connections of one HTTP server: their TLS, and the limits that
 * libevent's evhttp lacks.
 *
 * A client must send its whole request in time, and read the reply in time. A connection is
 * untrusted until it has sent either token or, with no secret, its first whole request. When the
 * server is full, untrusted connections are closed first. If there is a secret, they may also send
 * only a small request. */
#pragma once

#include <event2/http.h>
#include <event2/listener.h>
#include <openssl/ssl.h>

#include "loop/loop.h"
#include "settings/settings.h"

#define CLOSING_RESPONSE(status, text) \
    "HTTP/1.1 " status "\r\nConnection: close\r\nContent-Type: text/plain\r\n\r\n" text "\n"
#define TOO_MANY_CONNECTIONS \
    CLOSING_RESPONSE("503 Service Unavailable", "This port has too many connections.")

struct http_connections;

/* How many connections one server may have at once. */
unsigned http_connections_limit(void);

/* @tls may be NULL. It and @settings are borrowed. */
struct http_connections *http_connections_new(struct loop *loop, struct evhttp *http, SSL_CTX *tls,
                                              const struct settings *settings);

/* New connections get @tls. Those that are open hold a reference to the old one. */
void http_connections_set_tls(struct http_connections *connections, SSL_CTX *tls);

/* Call this after evhttp_free(). */
void http_connections_free(struct http_connections *connections);

/* Hands @listener over to the evhttp server. */
void http_connections_listen(struct http_connections *connections, struct evconnlistener *listener);

/* Call this for each request that has arrived, before it is answered. */
void http_connections_note_request(struct http_connections *connections,
                                   struct evhttp_request *request);
