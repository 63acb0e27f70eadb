/* subnets.h - a list of IP addresses and subnets, such as "10.0.0.7, 10.1.0.0/16, fd00::/8".
 * Commas or blanks separate its items. It holds no names, so nothing has to be resolved. */
#pragma once

#include <glib.h>
#include <netinet/in.h>
#include <stdbool.h>

/* The error names the first item that is wrong. */
bool subnets_check(const char *list, GError **error);

/* @list may be NULL. An IPv4 @address is given in its IPv4-mapped form. */
bool subnets_contain(const char *list, const struct in6_addr *address);

struct in6_addr ipv4_mapped(struct in_addr address);
