/* http_connections.h - the connections of one HTTP server: their TLS, and the limits that libevent
 * lacks.
 *
 * Each must send a whole request in time, and read its reply in time. One that has not shown the
 * token is a stranger: it may send only a small body, and is the first to give way when the server
 * is full. Where there is no token, a visitor is a stranger until its first request. */
#pragma once

#include <event2/http.h>
#include <event2/listener.h>
#include <openssl/ssl.h>

#include "loop/loop.h"

#define CLOSING_RESPONSE(status, text) \
    "HTTP/1.1 " status "\r\nConnection: close\r\nContent-Type: text/plain\r\n\r\n" text "\n"
#define TOO_MANY_CONNECTIONS \
    CLOSING_RESPONSE("503 Service Unavailable", "This port has too many connections.")

struct http_connections;

/* The most that one server has at once. */
unsigned http_connections_limit(void);

/* @tls and @token may be NULL, and are borrowed. */
struct http_connections *http_connections_new(struct loop *loop, struct evhttp *http, SSL_CTX *tls,
                                              const char *token, int64_t request_timeout_ms);

/* The server must have been freed. */
void http_connections_free(struct http_connections *connections);

/* Gives @listener to the server. */
void http_connections_listen(struct http_connections *connections, struct evconnlistener *listener);

/* To be called with each request, before it is answered. */
void http_connections_note_request(struct http_connections *connections,
                                   struct evhttp_request *request);
