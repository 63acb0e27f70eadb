#include "base/address.h"

#include <string.h>

#include "base/error.h"

#define SCHEME "spark://"
enum {
    DEFAULT_MASTER_PORT = 7077,
    MAX_HOST_LENGTH = 253
};

void address_free(struct address *address)
{
    if (!address)
        return;
    g_free(address->host);
    g_free(address);
}

bool host_is_valid(const char *host)
{
    size_t length = strlen(host);
    if (strchr(host, ':'))
        return g_hostname_is_ip_address(host);
    return length > 0 && length <= MAX_HOST_LENGTH &&
           strspn(host, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_") == length;
}

bool host_suits_spark(const char *host, GError **error)
{
    static const char *const name = "^(?i)(?:[a-z0-9](?:[a-z0-9-]*[a-z0-9])?(?:\\.|$))+$";
    static const char *const ends_like_a_number = "\\.[0-9][^.]*\\.?$";
    if (g_hostname_is_ip_address(host) || (g_regex_match_simple(name, host, 0, 0) &&
                                           !g_regex_match_simple(ends_like_a_number, host, 0, 0)))
        return true;
    return fail_with(error,
                     "Spark refuses %s host name, as in \"%s\": give --host another name, or an "
                     "IP address",
                     strchr(host, '_') ? "an underscore in a" : "this form of", host);
}

struct address *address_parse(const char *text, uint16_t default_port, GError **error)
{
    g_autofree char *authority = g_strconcat("//", text, NULL);
    g_autofree char *user = NULL;
    g_autofree char *host = NULL;
    int port = -1;
    bool split = !strpbrk(text, "/?#%") && g_uri_split(authority, G_URI_FLAGS_NONE, NULL, &user,
                                                       &host, &port, NULL, NULL, NULL, NULL);
    if (port < 0)
        port = default_port;
    if (!split || user || !host || !host_is_valid(host) || port == 0) {
        fail_with(error, "\"%s\" is not HOST:PORT", text);
        return NULL;
    }
    struct address *address = g_new(struct address, 1);
    *address = (struct address){g_steal_pointer(&host), (uint16_t)port};
    return address;
}

static gboolean address_equal(gconstpointer a, gconstpointer b)
{
    const struct address *left = a;
    const struct address *right = b;
    return left->port == right->port && g_str_equal(left->host, right->host);
}

GPtrArray *address_parse_list(const char *text, uint16_t default_port, GError **error)
{
    g_autoptr(GPtrArray) addresses = g_ptr_array_new_with_free_func((GDestroyNotify)address_free);
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    for (char **item = items; *item; item++) {
        if (!*g_strstrip(*item))
            continue;
        g_autoptr(Address) address = address_parse(*item, default_port, error);
        if (!address)
            return NULL;
        if (!g_ptr_array_find_with_equal_func(addresses, address, address_equal, NULL))
            g_ptr_array_add(addresses, g_steal_pointer(&address));
    }
    if (addresses->len == 0) {
        fail_with(error, "no HOST:PORT is given");
        return NULL;
    }
    return g_steal_pointer(&addresses);
}

GPtrArray *address_parse_masters(const char *url, GError **error)
{
    if (!g_str_has_prefix(url, SCHEME)) {
        fail_with(error, "master URL \"%s\" does not start with " SCHEME, url);
        return NULL;
    }
    GPtrArray *masters = address_parse_list(url + strlen(SCHEME), DEFAULT_MASTER_PORT, error);
    if (!masters)
        g_prefix_error(error, "master URL \"%s\": ", url);
    return masters;
}

bool host_equal(const char *host, const char *given)
{
    g_autofree char *bracketed = *given == '[' ? host_format(host) : NULL;
    return g_ascii_strcasecmp(bracketed ? bracketed : host, given) == 0;
}

char *host_format(const char *host)
{
    return g_strdup_printf(strchr(host, ':') ? "[%s]" : "%s", host);
}

char *address_format(const char *host, unsigned port)
{
    return g_strdup_printf(strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port);
}
