#include "net/relay.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"
#include "net/listener.h"

enum {
    UNREAD_TIMEOUT_S = 30
};

struct relay {
    struct event_base *base;
    struct sockaddr_un address;
    socklen_t address_size;
    unsigned limit;
    const char *refusal;
    GHashTable *pairs; /* a set; owns them */
};

/* The two sockets of one relayed connection. Neither is read while the other still has bytes to
 * write, so nothing is left to send when we read an end of file. */
struct pair {
    struct relay *relay;
    struct bufferevent *client;
    struct bufferevent *server;
};

/* The abstract name of the relay's end of a Unix socket, which tells the server who the client is.
 * It is a struct sockaddr_un whose path is binary. */
struct client_name {
    sa_family_t family;
    uint16_t zero;
    uint32_t random[2]; /* makes the name unique */
    struct in6_addr address;
};

/* Returns a new Unix socket that is named after the peer of @client_fd, or -1. */
static int socket_named_after(int client_fd)
{
    struct client_name name = {.family = AF_UNIX, .random = {g_random_int(), g_random_int()}};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && peer_address(client_fd, &name.address) &&
        bind(fd, (struct sockaddr *)&name, sizeof name) != 0)
        g_warning("cannot name a local socket: %s", g_strerror(errno));
    return fd;
}

/* Any process on this machine can connect to the server under any name, so only the names of our
 * own sockets are believed. */
bool relay_client_address(int fd, struct in6_addr *address)
{
    if (peer_address(fd, address))
        return true;
    struct ucred peer = {0};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    struct client_name name = {0};
    socklen_t size = sizeof name;
    getpeername(fd, (struct sockaddr *)&name, &size);
    *address = name.address;
    return peer.pid == getpid() && size == sizeof name;
}

static void pair_free(void *data)
{
    struct pair *pair = data;
    bufferevent_free(pair->client);
    bufferevent_free(pair->server);
    g_free(pair);
}

static struct bufferevent *other_end(const struct pair *pair, const struct bufferevent *end)
{
    return end == pair->client ? pair->server : pair->client;
}

static void on_readable(struct bufferevent *end, void *pair)
{
    bufferevent_disable(end, EV_READ);
    bufferevent_write_buffer(other_end(pair, end), bufferevent_get_input(end));
}

static void on_drained(struct bufferevent *end, void *pair)
{
    if (evbuffer_get_length(bufferevent_get_output(end)) == 0)
        bufferevent_enable(other_end(pair, end), EV_READ);
}

/* The pair stays open when the client has only finished sending, or when a write to the server has
 * failed. In both cases the server's reply may still come. */
static void on_event(struct bufferevent *end, short what, void *data)
{
    struct pair *pair = data;
    if (end == pair->client && what & BEV_EVENT_EOF)
        shutdown(bufferevent_getfd(pair->server), SHUT_WR);
    else if (end == pair->client || !(what & (BEV_EVENT_CONNECTED | BEV_EVENT_WRITING)))
        g_hash_table_remove(pair->relay->pairs, pair);
}

static gboolean is_stuck(void *data, void *value G_GNUC_UNUSED, void *unused G_GNUC_UNUSED)
{
    const struct pair *pair = data;
    return evbuffer_get_length(bufferevent_get_output(pair->client)) > 0 &&
           poll(&(struct pollfd){bufferevent_getfd(pair->client), POLLOUT, 0}, 1, 0) == 0;
}

void relay_take(struct relay *relay, int fd, struct evbuffer *head)
{
    if (g_hash_table_size(relay->pairs) >= relay->limit &&
        g_hash_table_foreach_remove(relay->pairs, is_stuck, NULL) == 0) {
        send(fd, relay->refusal, strlen(relay->refusal), MSG_NOSIGNAL);
        close(fd);
        return;
    }
    struct bufferevent *client = bufferevent_socket_new(relay->base, fd, BEV_OPT_CLOSE_ON_FREE);
    struct pair *pair = g_new(struct pair, 1);
    *pair = (struct pair){
        relay, client,
        bufferevent_socket_new(relay->base, socket_named_after(fd), BEV_OPT_CLOSE_ON_FREE)};
    g_hash_table_add(relay->pairs, pair);
    if (bufferevent_socket_connect(pair->server, (struct sockaddr *)&relay->address,
                                   (int)relay->address_size) != 0) {
        g_hash_table_remove(relay->pairs, pair);
        return;
    }
    bufferevent_setcb(pair->server, on_readable, on_drained, on_event, pair);
    bufferevent_setcb(client, on_readable, on_drained, on_event, pair);
    bufferevent_set_timeouts(client, NULL, &(struct timeval){.tv_sec = UNREAD_TIMEOUT_S});
    bufferevent_enable(pair->server, EV_READ);
    bufferevent_write_buffer(pair->server, head);
}

struct relay *relay_new(struct loop *loop, unsigned limit, const char *refusal,
                        struct evconnlistener **listener, GError **error)
{
    /* We bind with no name, so the kernel picks one in the abstract namespace and makes no file. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    *listener = evconnlistener_new_bind(loop_base(loop), NULL, NULL,
                                        LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, SOMAXCONN,
                                        (struct sockaddr *)&address, sizeof address.sun_family);
    if (!*listener) {
        fail_with_errno(error, "cannot open a local socket");
        return NULL;
    }
    evconnlistener_set_error_cb(*listener, listener_shed);
    struct relay *relay = g_new(struct relay, 1);
    relay->base = loop_base(loop);
    relay->limit = limit;
    relay->refusal = refusal;
    relay->address_size = sizeof relay->address;
    getsockname(evconnlistener_get_fd(*listener), (struct sockaddr *)&relay->address,
                &relay->address_size);
    relay->pairs = g_hash_table_new_full(NULL, NULL, pair_free, NULL);
    return relay;
}

void relay_free(struct relay *relay)
{
    if (!relay)
        return;
    g_hash_table_unref(relay->pairs);
    g_free(relay);
}
