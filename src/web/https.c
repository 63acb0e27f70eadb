#include "web/https.h"

#include "base/address.h"
#include "net/listener.h"

static char *url_of(bool secure, const char *host, unsigned port)
{
    g_autofree char *address = address_format(host, port);
    return g_strconcat(secure ? "https://" : "http://", address, NULL);
}

char *web_url(const struct settings *settings, const char *host, unsigned port)
{
    return url_of(tls_is_on(settings, TLS_WEB), host, port);
}

char *rest_url(const struct settings *settings, const char *host, unsigned port)
{
    return url_of(tls_is_on(settings, TLS_REST), host, port);
}

uint16_t pages_port(const struct settings *settings)
{
    return (uint16_t)(settings->web_ssl_enabled ? settings->web_ssl_port : settings->web_port);
}

/* Keeps the host that the client named, since the certificate may be for that name alone. */
static void redirect(void *port, struct evhttp_request *request, const char *rest G_GNUC_UNUSED)
{
    g_autofree char *origin = g_strconcat("http://", http_header(request, "Host"), NULL);
    g_autofree char *host = NULL;
    if (!g_uri_split_network(origin, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL) ||
        !host_is_valid(host)) {
        http_reply_text(request, HTTP_BADREQUEST, "The Host header is missing or malformed.");
        return;
    }
    const struct evhttp_uri *target = evhttp_request_get_evhttp_uri(request);
    const char *query = evhttp_uri_get_query(target);
    g_autofree char *location =
        g_uri_join(G_URI_FLAGS_ENCODED, "https", NULL, host, *(const uint16_t *)port,
                   evhttp_uri_get_path(target), query, NULL);
    http_redirect(request, location);
}

bool https_open_redirect(struct loop *loop, const struct settings *settings, const uint16_t *port,
                         struct http_server **server, GError **error)
{
    static const struct http_route routes[] = {{HTTP_ANY_METHOD | HTTP_OPEN, "", redirect}, {0}};
    static const struct http_service service = {.routes = routes, .tls = TLS_NEVER};
    if (!settings->web_ssl_enabled)
        return true;
    struct evconnlistener *listener =
        listener_open(loop, settings, &(uint16_t){(uint16_t)settings->web_port}, error);
    if (!listener)
        return false;
    *server = http_server_new(loop, settings, &service, (void *)port, NULL);
    http_server_listen(*server, listener);
    return true;
}
