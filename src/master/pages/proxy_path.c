#include "master/pages/proxy_path.h"

#include <string.h>

#include "base/address.h"
#include "web/upstream.h"

/* Escapes what may not stand in a request line, and leaves alone what is escaped already. */
static char *escape_strays(const char *text)
{
    return text ? g_uri_escape_string(text, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH "%?[]", FALSE)
                : NULL;
}

/* Browsers take a backslash for a slash, and Jetty ignores what follows a semicolon. */
static bool stays_below(const char *rest)
{
    g_autofree char *decoded = g_uri_unescape_string(rest, "/");
    return decoded && !g_regex_match_simple("\\\\|/\\.\\.($|[/;])", decoded, G_REGEX_RAW, 0);
}

struct proxy_path *proxy_path_parse(const char *path)
{
    g_autoptr(GRegex) form = g_regex_new("^(?:/pass/([0-9a-f]+))?/proxy/([^/]+)(.*)$",
                                         G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, path, 0, &match) || !stays_below(path))
        return NULL;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    struct proxy_path *parsed = g_new(struct proxy_path, 1);
    *parsed = (struct proxy_path){*parts[1] ? g_strdup(parts[1]) : NULL,
                                  g_uri_unescape_string(parts[2], NULL), g_strdup(parts[3])};
    return parsed;
}

void proxy_path_free(struct proxy_path *path)
{
    g_free(path->pass);
    g_free(path->id);
    g_free(path->rest);
    g_free(path);
}

char *proxy_path_format(const char *pass, const char *id, const char *rest, const char *query)
{
    g_autoptr(GString) path = g_string_new(NULL);
    if (pass)
        g_string_printf(path, "pass/%s/", pass);
    g_string_append(path, "proxy/");
    g_string_append_uri_escaped(path, id, ":", FALSE);
    g_string_append(path, rest);
    if (query)
        g_string_append_printf(path, "?%s", query);
    return escape_strays(path->str);
}

bool proxy_path_kills(const struct proxy_path *path)
{
    g_autofree char *decoded = g_uri_unescape_string(path->rest, NULL);
    return strcasestr(decoded, "/kill") != NULL;
}

GUri *proxy_url_at(const char *web_url, const char *rest, const char *query)
{
    g_autoptr(GUri) base = g_uri_parse(web_url, G_URI_FLAGS_ENCODED, NULL);
    if (!base || !g_uri_get_host(base) || !host_is_valid(g_uri_get_host(base)) ||
        !g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(base)))
        return NULL;
    const char *folder = g_uri_get_path(base);
    int length = (int)strlen(folder) - g_str_has_suffix(folder, "/");
    g_autofree char *path = g_strdup_printf("%.*s%s", length, folder, rest);
    g_autofree char *escaped_path = escape_strays(path);
    g_autofree char *escaped_query = escape_strays(query);
    return g_uri_build(G_URI_FLAGS_ENCODED, g_uri_get_scheme(base), NULL, g_uri_get_host(base),
                       g_uri_get_port(base), escaped_path, escaped_query, NULL);
}

static bool is_same_server(GUri *a, GUri *b)
{
    return g_str_equal(g_uri_get_scheme(a), g_uri_get_scheme(b)) && g_uri_get_host(a) &&
           g_ascii_strcasecmp(g_uri_get_host(a), g_uri_get_host(b)) == 0 &&
           url_port(a) == url_port(b);
}

/* What follows the first @length bytes of @folder in @path, or NULL if @path is not in there. */
static const char *below(const char *path, const char *folder, size_t length)
{
    bool is_inside = path && strncmp(path, folder, length) == 0 && strchr("/", path[length]);
    return is_inside ? path + length : NULL;
}

char *proxy_path_of_location(const struct proxy_path *path, GUri *url, const char *location)
{
    g_autoptr(GUri) target =
        g_uri_parse_relative(url, location, G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED, NULL);
    if (!target)
        return NULL;
    /* A leader, or an app with spark.ui.proxyRedirectUri, names the proxy's path by itself. */
    const char *there = g_uri_get_path(target);
    g_autofree char *own = proxy_path_format(NULL, path->id, "", NULL);
    const char *rest = below(strstr(there, own), own, strlen(own));
    if (!rest && is_same_server(target, url)) {
        const char *asked = g_uri_get_path(url);
        g_autofree char *asked_rest = escape_strays(path->rest);
        rest = below(there, asked, strlen(asked) - strlen(asked_rest));
    }
    if (!rest || !stays_below(rest))
        return NULL;
    return proxy_path_format(path->pass, path->id, rest, g_uri_get_query(target));
}
