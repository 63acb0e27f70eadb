#include "ha/zookeeper/server_watch.h"

#include <errno.h>
#include <event2/bufferevent.h>

#include "base/address.h"
#include "base/collections.h"

/* The answer to `srvr` begins with "Zookeeper version", or with "This ZooKeeper instance is not
 * currently serving requests". */
#define SERVING 'Z'

enum stage {
    STAGE_WAITING,
    STAGE_ASKED_OURS,
    STAGE_ANOTHER_SERVES,
};

struct server {
    struct server_watch *watch;
    struct sockaddr_storage address;
    int address_size;
    struct bufferevent *question; /* NULL unless one is open */
};

struct server_watch {
    struct loop *loop;
    int64_t interval_ms;
    void (*on_silent)(void *context);
    void *context;

    GPtrArray *servers;
    struct server *ours; /* NULL while we wait for none */
    enum stage stage;
    struct event *timer;
};

static void hang_up(struct server *server)
{
    g_clear_pointer(&server->question, bufferevent_free);
}

void server_watch_stop(struct server_watch *watch)
{
    FOR_EACH_VALUE (struct server, server, watch->servers)
        hang_up(server);
    evtimer_del(watch->timer);
    watch->ours = NULL;
    watch->stage = STAGE_WAITING;
}

static void wait_for(struct server_watch *watch, struct server *server)
{
    server_watch_stop(watch);
    watch->ours = server;
    alarm_in(watch->timer, watch->interval_ms);
}

static void on_answer(struct bufferevent *question, void *data)
{
    struct server *server = data;
    struct server_watch *watch = server->watch;
    char first = 0;
    bufferevent_read(question, &first, 1);
    hang_up(server);
    if (server == watch->ours) {
        wait_for(watch, server);
    } else if (first == SERVING && watch->stage != STAGE_ANOTHER_SERVES) {
        watch->stage = STAGE_ANOTHER_SERVES;
        alarm_in(watch->timer, watch->interval_ms);
    }
}

/* A server at its maxClientCnxns accepts the connection and closes it, which shows life too. */
static void on_event(struct bufferevent *question, short what, void *server)
{
    if (what & BEV_EVENT_CONNECTED)
        return;
    if (what & BEV_EVENT_EOF || errno == ECONNRESET)
        on_answer(question, server);
    else
        hang_up(server);
}

static void ask(struct server *server)
{
    if (server->question)
        return;
    server->question =
        bufferevent_socket_new(loop_base(server->watch->loop), -1, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_write(server->question, "srvr", 4);
    bufferevent_enable(server->question, EV_READ);
    if (bufferevent_socket_connect(server->question, (struct sockaddr *)&server->address,
                                   server->address_size) == 0)
        bufferevent_setcb(server->question, on_answer, NULL, on_event, server);
    else
        hang_up(server);
}

static void on_timer(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct server_watch *watch = data;
    if (watch->stage == STAGE_ANOTHER_SERVES) {
        server_watch_stop(watch);
        watch->on_silent(watch->context);
        return;
    }
    FOR_EACH_VALUE (struct server, server, watch->servers) {
        if (server == watch->ours || watch->stage == STAGE_ASKED_OURS)
            ask(server);
    }
    watch->stage = STAGE_ASKED_OURS;
    alarm_in(watch->timer, watch->interval_ms);
}

/* The client takes an IPv6 address without brackets, and may report it with them. */
static bool parse_server(const char *text, struct server *server)
{
    const char *colon = strrchr(text, ':');
    if (!colon)
        return false;
    g_autofree char *host = g_strndup(text, colon - text);
    g_autofree char *bracketed = address_format(host, g_ascii_strtoull(colon + 1, NULL, 10));
    server->address_size = sizeof server->address;
    return evutil_parse_sockaddr_port(*text == '[' ? text : bracketed,
                                      (struct sockaddr *)&server->address,
                                      &server->address_size) == 0;
}

static struct server *find_server(const struct server_watch *watch, const struct server *like)
{
    FOR_EACH_VALUE (struct server, server, watch->servers) {
        if (evutil_sockaddr_cmp((const struct sockaddr *)&server->address,
                                (const struct sockaddr *)&like->address, true) == 0)
            return server;
    }
    return NULL;
}

void server_watch_start(struct server_watch *watch, const char *server)
{
    struct server parsed = {0};
    if (watch->interval_ms == 0 || watch->servers->len < 2 || !parse_server(server, &parsed))
        return;
    struct server *ours = find_server(watch, &parsed);
    if (!ours)
        server_watch_stop(watch);
    else if (ours != watch->ours)
        wait_for(watch, ours);
}

void server_watch_set_servers(struct server_watch *watch, char **servers)
{
    server_watch_stop(watch);
    g_ptr_array_set_size(watch->servers, 0);
    for (; *servers; servers++) {
        struct server server = {.watch = watch};
        if (parse_server(*servers, &server) && !find_server(watch, &server))
            g_ptr_array_add(watch->servers, g_memdup2(&server, sizeof server));
    }
}

struct server_watch *server_watch_new(struct loop *loop, int64_t interval_ms,
                                      void (*on_silent)(void *context), void *context)
{
    struct server_watch *watch = g_new(struct server_watch, 1);
    *watch = (struct server_watch){loop,
                                   interval_ms,
                                   on_silent,
                                   context,
                                   .servers = g_ptr_array_new_with_free_func(g_free),
                                   .timer = evtimer_new(loop_base(loop), on_timer, watch)};
    return watch;
}

void server_watch_free(struct server_watch *watch)
{
    server_watch_stop(watch);
    event_free(watch->timer);
    g_ptr_array_unref(watch->servers);
    g_free(watch);
}
