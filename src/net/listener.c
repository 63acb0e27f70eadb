#include "net/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/resource.h>

#include "base/address.h"
#include "base/error.h"
#include "base/subnets.h"

enum {
    BACKLOG = 4096
};

/* Its codes are those of errno. */
#define BIND_ERROR g_quark_from_static_string("bind")

union socket_address {
    struct sockaddr_in6 v6;
    struct sockaddr_in v4;
    struct sockaddr any;
};

typedef struct addrinfo AddressInfo;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressInfo, freeaddrinfo)

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
           IN_LOOPBACKNET;
}

/* A JVM dials only a name's IPv4 address if it has one, so that is where we must listen. */
static const struct addrinfo *prefer_ipv4(const struct addrinfo *results)
{
    for (const struct addrinfo *at = results; at; at = at->ai_next) {
        if (at->ai_family == AF_INET)
            return at;
    }
    return results;
}

static uint16_t bound_port(struct evconnlistener *listener)
{
    union socket_address address = {0};
    getsockname(evconnlistener_get_fd(listener), &address.any, &(socklen_t){sizeof address});
    return ntohs(address.any.sa_family == AF_INET6 ? address.v6.sin6_port : address.v4.sin_port);
}

void listener_shed(struct evconnlistener *listener, void *owner G_GNUC_UNUSED)
{
    loop_shed_connection(evconnlistener_get_base(listener), evconnlistener_get_fd(listener));
}

static struct evconnlistener *open_one_port(struct loop *loop, const struct settings *settings,
                                            const char *host, uint16_t *port, GError **error)
{
    g_autofree char *name = address_format(host, *port);
    g_autofree char *service = g_strdup_printf("%u", *port);
    g_autoptr(AddressInfo) results = NULL;
    int status =
        getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &results);
    if (status != 0) {
        fail_with(error, "cannot listen on %s: %s", name, gai_strerror(status));
        return NULL;
    }
    const struct addrinfo *chosen = prefer_ipv4(results);
    if (!is_loopback(chosen->ai_addr) && !settings->secret && !settings->allow_unauthenticated) {
        fail_with(error,
                  "will not listen on %s, where whoever reaches it can run programs, unless "
                  "spark.authenticate or spark.firesteel.allowUnauthenticated is true",
                  name);
        return NULL;
    }

    /* Debian's installer maps a host's own name to 127.0.1.1. */
    if (is_loopback(chosen->ai_addr) && !g_hostname_is_ip_address(host) &&
        !g_str_equal(host, "localhost"))
        g_warning("%s is a loopback address here, which no other host can reach: see /etc/hosts",
                  name);

    struct evconnlistener *listener =
        evconnlistener_new_bind(loop_base(loop), NULL, NULL,
                                LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                                BACKLOG, chosen->ai_addr, (int)chosen->ai_addrlen);
    if (!listener) {
        int cause = errno;
        g_set_error(error, BIND_ERROR, cause, "cannot listen on %s: %s", name, g_strerror(cause));
        return NULL;
    }
    evconnlistener_set_error_cb(listener, listener_shed);
    *port = bound_port(listener);
    return listener;
}

struct evconnlistener *listener_open_at(struct loop *loop, const struct settings *settings,
                                        const char *host, uint16_t *port, GError **error)
{
    for (int64_t last = MIN(*port + settings->port_retries, UINT16_MAX); *port && *port < last;
         ++*port) {
        g_autoptr(GError) failure = NULL;
        struct evconnlistener *listener = open_one_port(loop, settings, host, port, &failure);
        if (listener)
            return listener;
        if (!listener_was_busy(failure))
            break;
        g_warning("%s; trying the next port", failure->message);
    }
    return open_one_port(loop, settings, host, port, error);
}

struct evconnlistener *listener_open(struct loop *loop, const struct settings *settings,
                                     uint16_t *port, GError **error)
{
    return listener_open_at(loop, settings, settings->bind_host, port, error);
}

bool listener_was_busy(const GError *error)
{
    return g_error_matches(error, BIND_ERROR, EADDRINUSE);
}

/* When a program dials an address of its own machine, the kernel uses that as the source too. */
bool peer_is_local(int fd)
{
    union socket_address near = {0};
    union socket_address far = {0};
    return getsockname(fd, &near.any, &(socklen_t){sizeof near}) == 0 &&
           getpeername(fd, &far.any, &(socklen_t){sizeof far}) == 0 &&
           (is_loopback(&far.any) || evutil_sockaddr_cmp(&near.any, &far.any, 0) == 0);
}

bool peer_address(int fd, struct in6_addr *address)
{
    union socket_address far = {0};
    getpeername(fd, &far.any, &(socklen_t){sizeof far});
    *address = far.any.sa_family == AF_INET ? ipv4_mapped(far.v4.sin_addr) : far.v6.sin6_addr;
    return far.any.sa_family == AF_INET || far.any.sa_family == AF_INET6;
}

int64_t descriptors_for_links(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    int64_t all = (int64_t)MIN(limit.rlim_cur, INT32_MAX);
    return MAX(all - all / 8 - 32, 1);
}
