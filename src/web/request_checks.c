#include "web/request_checks.h"

#include "base/address.h"

/* Only browsers send @site and @origin, so a request with neither is from a script and is allowed.
 * Over plain HTTP to a remote host, browsers omit @site, so we compare @origin with @host. */
bool is_cross_origin(const char *site, const char *origin, const char *host)
{
    if (site)
        return !g_str_equal(site, "same-origin") && !g_str_equal(site, "none");
    if (!origin)
        return false;
    const char *authority = strstr(origin, "://");
    return !authority || g_strcmp0(authority + strlen("://"), host) != 0;
}

bool may_be_dns_rebinding(const char *host, const struct settings *settings)
{
    if (!host || settings->secret || settings->allow_unauthenticated)
        return false;
    g_autoptr(Address) address = address_parse(host, 80, NULL);
    if (!address)
        return true;
    g_autofree char *front_host = NULL;
    g_uri_split_network(settings_front_url(settings, ""), G_URI_FLAGS_NONE, NULL, &front_host, NULL,
                        NULL);
    const char *ours[] = {"localhost",         g_get_host_name(),     settings->host,
                          settings->bind_host, settings->public_host, settings->rest_host,
                          front_host};
    for (size_t i = 0; i < G_N_ELEMENTS(ours); i++) {
        if (ours[i] && g_ascii_strcasecmp(address->host, ours[i]) == 0)
            return false;
    }
    return !g_hostname_is_ip_address(address->host);
}
