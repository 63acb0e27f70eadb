#include "base/subnets.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"

#define SEPARATORS ", \t"

enum {
    IPV4_BITS = 32,
    IPV6_BITS = 128,
};

struct subnet {
    struct in6_addr address;
    unsigned prefix_bits;
};

struct in6_addr ipv4_mapped(struct in_addr address)
{
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xFFFF), address.s_addr}};
}

static bool parse_subnet(const char *text, struct subnet *subnet)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    struct in_addr ipv4;
    bool is_ipv4 = inet_pton(AF_INET, parts[0], &ipv4) == 1;
    if (is_ipv4)
        subnet->address = ipv4_mapped(ipv4);
    else if (inet_pton(AF_INET6, parts[0], &subnet->address) != 1)
        return false;

    int64_t width = is_ipv4 ? IPV4_BITS : IPV6_BITS;
    int64_t bits = width;
    if (parts[1] && !parse_integer(parts[1], 0, width, &bits, NULL))
        return false;
    subnet->prefix_bits = (unsigned)(IPV6_BITS - width + bits);
    return true;
}

static bool subnet_contains(const struct subnet *subnet, const struct in6_addr *address)
{
    for (unsigned bit = 0; bit < subnet->prefix_bits; bit++) {
        if ((subnet->address.s6_addr[bit / 8] ^ address->s6_addr[bit / 8]) & (0x80 >> bit % 8))
            return false;
    }
    return true;
}

bool subnets_check(const char *list, GError **error)
{
    g_auto(GStrv) items = g_strsplit_set(list, SEPARATORS, -1);
    for (char **item = items; *item; item++) {
        if (**item && !parse_subnet(*item, &(struct subnet){0}))
            return fail_with(
                error, "\"%s\" is neither an IP address nor a subnet such as 10.1.0.0/16", *item);
    }
    return true;
}

bool subnets_contain(const char *list, const struct in6_addr *address)
{
    g_auto(GStrv) items = g_strsplit_set(list ? list : "", SEPARATORS, -1);
    for (char **item = items; *item; item++) {
        struct subnet subnet;
        if (**item && parse_subnet(*item, &subnet) && subnet_contains(&subnet, address))
            return true;
    }
    return false;
}
