/* http.h - an HTTP server with limits, and tables of routes.
 *
 * A handler replies exactly once, at once or later, even if its client has hung up meanwhile.
 * No handler sees a POST that a page of another origin made a browser send. If there is a secret,
 * none sees a request without the token, unless its route is marked open. */
#pragma once

#include <event2/http.h>
#include <event2/listener.h>
#include <jansson.h>
#include <stdbool.h>

#include "loop/loop.h"
#include "settings/settings.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

enum {
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
};

/* A route's flags, beside those of enum evhttp_cmd_type. */
enum {
    HTTP_ANY_METHOD = 0xFFFF,
    HTTP_OPEN = 1 << 16,    /* it needs no token */
    HTTP_METRICS = 1 << 17, /* it needs none if the settings open the metrics */
};

#define HTTP_TOKEN_ADVICE                                                             \
    "The token is missing or wrong. Send \"Authorization: Bearer TOKEN\", with what " \
    "`firesteel token` prints."

struct http_route {
    unsigned flags; /* its methods, of which GET serves HEAD too, and who may ask */
    /* "/a" matches itself and all below it; "/a/" only itself, with or without its slash. */
    const char *path;
    /* @rest is what follows the path, decoded and without slashes at its ends. */
    void (*serve)(void *context, struct evhttp_request *request, const char *rest);
};

struct http_service {
    const struct http_route *routes; /* ends with an empty one */
    /* Replies with HTTP_UNAUTHORIZED, in a form that its clients understand. */
    void (*ask_for_token)(void *context, struct evhttp_request *request);
    bool never_https; /* whatever the settings say */
};

struct http_server;

/* Fails if the settings' certificate or key is bad. All arguments must outlive the server. */
struct http_server *http_server_new(struct loop *loop, const struct settings *settings,
                                    const struct http_service *service, void *context,
                                    GError **error);
void http_server_free(struct http_server *server);

/* Takes over @listener. */
void http_server_listen(struct http_server *server, struct evconnlistener *listener);

/* Adds a table with a context of its own. The first route that matches wins. */
void http_server_add(struct http_server *server, const struct http_route *routes, void *context);

/* The request's method, with HEAD as GET. */
enum evhttp_cmd_type http_method(const struct evhttp_request *request);

/* Borrowed from the request, or NULL. */
const char *http_header(struct evhttp_request *request, const char *name);

/* Whether we have closed its connection. It must still be given a reply, which frees it. */
bool http_is_abandoned(struct evhttp_request *request);

/* Whether the client is on this machine. */
bool http_is_local(struct evhttp_request *request);

/* Borrowed from the request, and not terminated. */
const char *http_body(struct evhttp_request *request, size_t *size);

/* Each value of @name in the query and in a form's body, as UTF-8. Malformed ones are left out. */
GStrv http_parameters(struct evhttp_request *request, const char *name);

/* The first of them, or NULL. */
char *http_parameter(struct evhttp_request *request, const char *name);

void http_add_header(struct evhttp_request *request, const char *name, const char *value);

/* Sends what the handler has put in the request's output buffer, and then @body. */
void http_reply(struct evhttp_request *request, int status, const char *content_type,
                const void *body, size_t size);
void http_reply_text(struct evhttp_request *request, int status, const char *text);
void http_reply_not_found(struct evhttp_request *request);
void http_redirect(struct evhttp_request *request, const char *location);

/* Laid out as Spark lays out its own, because scripts scrape the lines. */
void http_reply_json(struct evhttp_request *request, int status, const char *content_type,
                     const json_t *json);
