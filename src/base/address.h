/* address.h - hosts and ports as users write them. Nothing here resolves a name. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct address {
    char *host; /* a name or a numeric address, without brackets */
    uint16_t port;
};

void address_free(struct address *address);
typedef struct address Address;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Address, address_free)

/* Whether @host is spelt like a name or a numeric address, without brackets. */
bool host_is_valid(const char *host);

/* Spark reads its addresses with java.net.URI, which refuses some names that resolve, such as those
 * with an underscore. @host must be valid. */
bool host_suits_spark(const char *host, GError **error);

/* Reads "host:port" or "[v6]:port". The port may be left out unless @default_port is 0. */
struct address *address_parse(const char *text, uint16_t default_port, GError **error);

/* Reads addresses separated by commas into an array of struct address, without repeats.
 * An empty list is an error. */
GPtrArray *address_parse_list(const char *text, uint16_t default_port, GError **error);

/* The same for "spark://a:7077,b:7077". */
GPtrArray *address_parse_masters(const char *url, GError **error);

/* Compares without regard to case. @given may be an IPv6 address in brackets. */
bool host_equal(const char *host, const char *given);

/* As Spark and URLs spell it: an IPv6 address is in brackets. */
char *host_format(const char *host);

/* "host:port", with brackets around an IPv6 address. */
char *address_format(const char *host, unsigned port);
