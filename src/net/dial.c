#include "net/dial.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/address.h"

enum {
    STEP_TIMEOUT_MS = 1000
};

struct dial {
    struct loop *loop;
    uint16_t port;
    dial_fn *done;
    void *context;

    struct lookup *lookup;
    GStrv addresses;
    unsigned tried;
    unsigned refusals;
    bool lacked_socket;
    int fd;
    struct event *event; /* waits for the resolver's queue, and then for each connect() */
};

static void drop_socket(struct dial *dial)
{
    g_clear_pointer(&dial->event, event_free);
    if (dial->fd >= 0)
        close(dial->fd);
    dial->fd = -1;
}

void dial_cancel(struct dial *dial)
{
    g_clear_pointer(&dial->lookup, lookup_cancel);
    drop_socket(dial);
    g_strfreev(dial->addresses);
    g_free(dial);
}

static void finish(struct dial *dial, enum dial_result result)
{
    struct dial finished = *dial;
    dial->fd = -1;
    dial_cancel(dial);
    finished.done(finished.context, finished.fd, result);
}

static void try_next_address(struct dial *dial);

/* When we dial a port of this host where nothing listens, the kernel may pick that same port as the
 * source, and TCP then connects the socket to itself. */
static bool is_connected_to_itself(int fd)
{
    struct sockaddr_storage near = {0};
    struct sockaddr_storage far = {0};
    getsockname(fd, (struct sockaddr *)&near, &(socklen_t){sizeof near});
    getpeername(fd, (struct sockaddr *)&far, &(socklen_t){sizeof far});
    return evutil_sockaddr_cmp((struct sockaddr *)&near, (struct sockaddr *)&far, 1) == 0;
}

static void on_connected(evutil_socket_t fd, short what, void *data)
{
    struct dial *dial = data;
    int failure = ETIMEDOUT;
    if (what & EV_WRITE)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    if (failure == 0 && !is_connected_to_itself(fd)) {
        finish(dial, DIAL_CONNECTED);
        return;
    }
    dial->refusals += failure == ECONNREFUSED;
    try_next_address(dial);
}

static bool is_shortage(int failure)
{
    return failure == EMFILE || failure == ENFILE || failure == ENOBUFS || failure == ENOMEM;
}

static bool is_out_of_sockets(void)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0)
        close(fd);
    return fd < 0 && is_shortage(errno);
}

/* connect() gives EADDRNOTAVAIL both when the local ports are used up and when this host has no
 * IPv6 address. Connecting a UDP socket, which sends nothing, fails only in the second case. */
static bool has_source_address(const struct sockaddr *destination, int size)
{
    int fd = socket(destination->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool has_one = fd < 0 || connect(fd, destination, size) == 0;
    if (fd >= 0)
        close(fd);
    return has_one;
}

static bool begin_connecting(struct dial *dial, const char *numeric_host)
{
    g_autofree char *text = address_format(numeric_host, dial->port);
    struct sockaddr_storage address;
    int size = sizeof address;
    if (evutil_parse_sockaddr_port(text, (struct sockaddr *)&address, &size) != 0)
        return false;
    dial->fd = socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (dial->fd < 0 ||
        (connect(dial->fd, (struct sockaddr *)&address, size) != 0 && errno != EINPROGRESS)) {
        dial->refusals += errno == ECONNREFUSED;
        dial->lacked_socket |=
            is_shortage(errno) ||
            (errno == EADDRNOTAVAIL && has_source_address((struct sockaddr *)&address, size));
        return false;
    }
    dial->event = event_new(loop_base(dial->loop), dial->fd, EV_WRITE, on_connected, dial);
    alarm_in(dial->event, STEP_TIMEOUT_MS);
    return true;
}

static void try_next_address(struct dial *dial)
{
    for (drop_socket(dial); dial->addresses[dial->tried]; drop_socket(dial)) {
        if (begin_connecting(dial, dial->addresses[dial->tried++]))
            return;
    }
    if (dial->lacked_socket)
        finish(dial, DIAL_NO_SOCKET);
    else
        finish(dial, dial->refusals == dial->tried ? DIAL_REFUSED : DIAL_NO_ANSWER);
}

static void on_resolved(void *context, char **addresses)
{
    struct dial *dial = context;
    dial->lookup = NULL;
    dial->addresses = g_strdupv(addresses);
    if (*addresses)
        try_next_address(dial);
    else /* without a descriptor, getaddrinfo() may say that the name does not exist */
        finish(dial, is_out_of_sockets() ? DIAL_NO_SOCKET : DIAL_UNRESOLVED);
}

static void on_waited(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct dial *dial = data;
    if (lookup_is_waiting(dial->lookup))
        finish(dial, DIAL_NO_RESOLVER);
}

struct dial *dial_start(struct loop *loop, const char *host, uint16_t port, dial_fn *done,
                        void *context)
{
    struct dial *dial = g_new(struct dial, 1);
    *dial = (struct dial){.loop = loop, .port = port, .done = done, .context = context, .fd = -1};
    dial->lookup = lookup_enqueue(loop, host, on_resolved, dial);
    if (lookup_is_waiting(dial->lookup)) {
        dial->event = evtimer_new(loop_base(loop), on_waited, dial);
        alarm_in(dial->event, STEP_TIMEOUT_MS);
    }
    return dial;
}
