#include "ha/zookeeper/session.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <zookeeper/zookeeper.h>

#include "auth/secret.h"
#include "base/address.h"
#include "base/collections.h"
#include "ha/zookeeper/acl.h"
#include "ha/zookeeper/request.h"

enum {
    DEFAULT_PORT = 2181,
    REPLIES_PER_TURN = 256,
    RETRY_MS = 5,
};

struct zk_session {
    struct loop *loop;
    struct zk_session_observer observer;
    const char *url;
    int64_t timeout_ms;
    char *root;
    char *credentials; /* NULL without a secret */

    GPtrArray *servers;  /* of struct address */
    GPtrArray *resolved; /* "address:port", for the next handle */
    GPtrArray *lookups;  /* of struct server_lookup, in progress */
    zhandle_t *handle;
    bool connected;
    bool warned;
    bool acl_checked;      /* on this connection */
    struct event *ready;   /* what the client waits for */
    struct event *renewal; /* set while we are out of touch */
};

struct server_lookup {
    struct zk_session *session;
    const struct address *server;
    struct lookup *lookup;
};

static void notify(struct zk_session *session, enum session_event event)
{
    session->observer.on_session_event(session->observer.context, event, session->timeout_ms);
}

/* The client does not announce every change of state, so we look after each call into it. */
static void notice_state(struct zk_session *session)
{
    int state = zoo_state(session->handle);
    if (state == ZOO_EXPIRED_SESSION_STATE || state == ZOO_AUTH_FAILED_STATE)
        alarm_in(session->renewal, 0);
    bool connected = state == ZOO_CONNECTED_STATE;
    if (connected == session->connected)
        return;
    session->connected = connected;
    if (connected) {
        session->timeout_ms = zoo_recv_timeout(session->handle);
        session->warned = false;
        session->acl_checked = false;
        evtimer_del(session->renewal);
        g_info("connected to ZooKeeper at %s, with a session timeout of %" G_GINT64_FORMAT " ms",
               zoo_get_current_server(session->handle), session->timeout_ms);
    } else {
        g_warning("lost the connection to ZooKeeper");
        if (!evtimer_pending(session->renewal, NULL))
            alarm_in(session->renewal, session->timeout_ms);
    }
    notify(session, connected ? SESSION_CONNECTED : SESSION_DISCONNECTED);
}

static void on_ready(evutil_socket_t fd, short what, void *data);

/* The event is assigned afresh each time: a new connection often gets the old descriptor's number,
 * which epoll has forgotten by then. */
static void wait_for_client(struct zk_session *session)
{
    event_del(session->ready);
    int fd = -1;
    int interest = 0;
    struct timeval timeout = {0};
    if (zookeeper_interest(session->handle, &fd, &interest, &timeout) != ZOK) {
        fd = -1;
        timeout = (struct timeval){.tv_usec = RETRY_MS * 1000};
    }
    short events = 0;
    if (fd >= 0) {
        fcntl(fd, F_SETFD, FD_CLOEXEC);
        events = (short)((interest & ZOOKEEPER_READ ? EV_READ : 0) |
                         (interest & ZOOKEEPER_WRITE ? EV_WRITE : 0));
    }
    event_assign(session->ready, loop_base(session->loop), fd, events, on_ready, session);
    loop_favour(session->ready);
    event_add(session->ready, &timeout);
    notice_state(session);
}

/* Asking the client instead would leave it an empty buffer, which it leaks if a send then fails. */
static bool has_input(int fd)
{
    int size = 0;
    return ioctl(fd, FIONREAD, &size) == 0 && size > 0;
}

static void on_ready(evutil_socket_t fd, short what, void *data)
{
    struct zk_session *session = data;
    int events = (what & EV_READ ? ZOOKEEPER_READ : 0) | (what & EV_WRITE ? ZOOKEEPER_WRITE : 0);
    for (int turn = 0; turn < REPLIES_PER_TURN && events != 0; turn++) {
        if (zookeeper_process(session->handle, events) != ZOK)
            break;
        events = has_input(fd) ? ZOOKEEPER_READ : 0;
    }
    notice_state(session);
    wait_for_client(session);
}

static void on_watch(zhandle_t *handle G_GNUC_UNUSED, int type, int state G_GNUC_UNUSED,
                     const char *path G_GNUC_UNUSED, void *session)
{
    if (type != ZOO_SESSION_EVENT)
        notify(session, SESSION_WATCH_FIRED);
}

/* It logs each failed try to connect. We say what matters ourselves. */
static void drop_log_line(const char *line G_GNUC_UNUSED)
{
}

static void open_handle(struct zk_session *session)
{
    GPtrArray *resolved = session->resolved;
    alarm_in(session->renewal, session->timeout_ms);
    if (resolved->len == 0)
        return;
    /* The client moves on by two addresses at each failure, and would miss half of an even list. */
    if (resolved->len % 2 == 0)
        g_ptr_array_add(resolved, g_strdup(resolved->pdata[0]));
    g_ptr_array_add(resolved, NULL);
    g_autofree char *hosts = g_strjoinv(",", (char **)resolved->pdata);
    session->handle =
        zookeeper_init2(hosts, on_watch, (int)session->timeout_ms, NULL, session, 0, drop_log_line);
    if (!session->handle)
        return;
    if (session->credentials)
        zoo_add_auth(session->handle, "digest", session->credentials,
                     (int)strlen(session->credentials), NULL, NULL);
    zoo_set_servers_resolution_delay(session->handle, -1);
    wait_for_client(session);
}

static void on_resolved(void *context, char **addresses)
{
    struct server_lookup *done = context;
    struct zk_session *session = done->session;
    if (!*addresses && !session->warned)
        g_warning("cannot resolve the ZooKeeper server %s", done->server->host);
    for (char **address = addresses; *address; address++)
        g_ptr_array_add(session->resolved, g_strdup_printf("%s:%u", *address, done->server->port));
    g_ptr_array_remove(session->lookups, done);
    if (session->lookups->len == 0)
        open_handle(session);
}

static void stop_resolving(struct zk_session *session)
{
    FOR_EACH_VALUE (struct server_lookup, pending, session->lookups)
        lookup_cancel(pending->lookup);
    g_ptr_array_set_size(session->lookups, 0);
}

/* The client would resolve names itself, but it blocks to do so. */
static void begin_session(struct zk_session *session)
{
    g_ptr_array_set_size(session->resolved, 0);
    FOR_EACH_VALUE (struct address, server, session->servers) {
        struct server_lookup *pending = g_new(struct server_lookup, 1);
        *pending = (struct server_lookup){
            session, server, lookup_start(session->loop, server->host, on_resolved, pending)};
        g_ptr_array_add(session->lookups, pending);
    }
}

static void close_handle(struct zk_session *session)
{
    event_del(session->ready);
    session->connected = false;
    g_clear_pointer(&session->handle, zookeeper_close);
}

/* The client never learns of an expiry while it is cut off, nor from a server that was wiped. */
static void renew(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct zk_session *session = data;
    bool resolving = session->lookups->len > 0;
    if (resolving && session->resolved->len > 0) {
        /* One name that is slow to resolve must not keep us from the other servers. */
        stop_resolving(session);
        open_handle(session);
        return;
    }
    if (!session->warned)
        g_warning("no session with ZooKeeper at %s; trying for a new one", session->url);
    session->warned = true;
    alarm_in(session->renewal, session->timeout_ms);
    if (resolving)
        return;
    notify(session, SESSION_ENDED);
    close_handle(session);
    begin_session(session);
}

struct zk_session *zk_session_new(struct loop *loop, const struct settings *settings,
                                  struct zk_session_observer observer)
{
    g_autofree char *password =
        settings->secret ? secret_zookeeper_password(settings->secret) : NULL;
    struct zk_session *session = g_new(struct zk_session, 1);
    *session = (struct zk_session){
        .loop = loop,
        .observer = observer,
        .url = settings->zookeeper_url,
        .timeout_ms = settings->session_timeout_ms,
        .root = g_strconcat(settings->zookeeper_dir, "/firesteel", NULL),
        .credentials = password ? g_strconcat(ZOOKEEPER_USER ":", password, NULL) : NULL,
        .servers = address_parse_list(settings->zookeeper_url, DEFAULT_PORT, NULL),
        .resolved = g_ptr_array_new_with_free_func(g_free),
        .lookups = g_ptr_array_new_with_free_func(g_free),
        .ready = evtimer_new(loop_base(loop), on_ready, session),
        .renewal = evtimer_new(loop_base(loop), renew, session),
    };
    alarm_in(session->renewal, session->timeout_ms);
    begin_session(session);
    return session;
}

void zk_session_free(struct zk_session *session)
{
    stop_resolving(session);
    close_handle(session);
    event_free(session->renewal);
    event_free(session->ready);
    g_ptr_array_unref(session->lookups);
    g_ptr_array_unref(session->resolved);
    g_ptr_array_unref(session->servers);
    g_free(session->credentials);
    g_free(session->root);
    g_free(session);
}

void zk_session_move(struct zk_session *session)
{
    if (!session->connected)
        return;
    g_warning("ZooKeeper at %s may differ from the other servers; starting a new session",
              zoo_get_current_server(session->handle));
    session->warned = true;
    alarm_in(session->renewal, 0);
}

void zk_session_call(struct zk_session *session, GQueue *calls)
{
    if (g_queue_is_empty(calls))
        return;
    struct zk_call *call;
    while ((call = g_queue_pop_head(calls))) {
        /* One who only reads leaves the store as it is. */
        if (call->kind == CALL_MULTI && session->connected && !session->acl_checked) {
            session->acl_checked = true;
            zk_acl_restrict(session->handle, session->root, session->credentials != NULL);
        }
        zk_request_send(session->handle,
                        session->credentials ? &ZOO_CREATOR_ALL_ACL : &ZOO_OPEN_ACL_UNSAFE, call,
                        session->observer.on_reply, session->observer.context);
    }
    if (session->handle)
        wait_for_client(session);
}
