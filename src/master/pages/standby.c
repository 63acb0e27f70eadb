#include "master/pages/standby.h"

#include "base/error.h"
#include "master/pages/proxy_path.h"
#include "master/pages/site.h"
#include "web/access.h"
#include "web/upstream.h"

static bool is_for_leader(const char *path)
{
    return g_str_has_prefix(path, "/api/") || g_str_has_prefix(path, "/proxy/") ||
           g_str_has_prefix(path, "/pass/");
}

/* The leader's redirects are relative, so they are right at our address too. */
static bool pass_reply_headers(struct evhttp_request *request, GUri *url G_GNUC_UNUSED,
                               int status G_GNUC_UNUSED, GHashTable *headers, GError **error)
{
    static const char *const passed[] = {"Access-Control-Allow-Headers", "Location",
                                         "Referrer-Policy", "WWW-Authenticate", NULL};
    if (!upstream_header(headers, FORWARDED_BY))
        return fail_with(error, "it runs an earlier release, so open its own page");
    upstream_pass_headers(request, headers, upstream_content_headers);
    upstream_pass_headers(request, headers, passed);
    return true;
}

static void forward(const struct master_site *site, struct evhttp_request *request,
                    const Fs__Candidate *leader, GUri *url)
{
    g_autoptr(GString) headers = upstream_request_headers(request, "standby");
    g_autofree char *client = http_client_address(request, site->settings);
    g_autofree char *signature = client ? access_sign_address(site->settings, client) : NULL;
    upstream_add_line(headers, FORWARDED_FOR, client);
    upstream_add_line(headers, FORWARDED_SIGNATURE, signature);
    upstream_add_line(headers, "Authorization", http_header(request, "Authorization"));
    upstream_add_line(headers, "Origin",
                      http_is_sandboxed(request) ? http_header(request, "Origin") : NULL);
    upstream_add_line(headers, "Service-Worker", http_header(request, "Service-Worker"));

    g_autoptr(ProxyPath) proxied = proxy_path_parse(g_uri_get_path(url));
    if (proxied && proxied->pass) /* a sandboxed page must be able to read our own errors too */
        http_add_header(request, "Access-Control-Allow-Origin", "*");

    /* Requests with one name share a limit, which a hung app or an earlier leader may fill. */
    g_autofree char *name =
        proxied ? g_strdup(proxied->id) : g_strconcat("the leader ", leader->address, NULL);
    upstreams_forward(
        site->upstreams, request,
        &(struct upstream_request){name, url, headers->str, NULL, pass_reply_headers});
}

bool standby_pass_on(void *site, struct evhttp_request *request, const char *path)
{
    if (!is_for_leader(path) || http_header(request, FORWARDED_BY))
        return false;
    g_autoptr(Fs__MasterStateResponse) state = site_brief(site);
    const Fs__Candidate *leader = site_other_leader(state);
    if (state->state != FS__MASTER_STATE__MASTER_STANDBY || !state->store->connected || !leader)
        return false;
    const struct evhttp_uri *asked = evhttp_request_get_evhttp_uri(request);
    g_autoptr(GUri) url =
        proxy_url_at(leader->web_ui_url, evhttp_uri_get_path(asked), evhttp_uri_get_query(asked));
    if (url)
        forward(site, request, leader, url);
    return url != NULL;
}
