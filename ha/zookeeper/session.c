#include "ha/zookeeper/session.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <zookeeper/zookeeper.h>

#include "base/address.h"
#include "base/collections.h"
#include "base/log.h"
#include "ha/zookeeper/acl.h"
#include "ha/zookeeper/request.h"
#include "ha/zookeeper/server_watch.h"

enum {
    DEFAULT_PORT = 2181,
    /* After handling replies for this long, we return to the loop, so that pings are answered. */
    TURN_MS = 5,
    RETRY_MS = 5,
    /* After this many failed connections in a row, we pause between them and log no more. */
    BACK_OFF_AFTER = 3,
    MIN_PAUSE_MS = 50,
    /* These two are short, because a leader that is slow to come back after an outage is evicted.
     */
    MAX_PAUSE_MS = 250,
    MAX_PAUSE_BETWEEN_PASSES_MS = 100,
    /* A connection counts as healthy once it has carried a write, or answers at this age. */
    HEALTHY_AFTER_MS = 1000,
    /* Leaving a silent server takes three intervals. */
    INTERVALS_PER_LEADER_TIMEOUT = 5,
    MIN_INTERVAL_MS = 20,
};

/* Why we have no session, as far as we can tell. */
enum cause {
    CAUSE_NO_ANSWER,
    CAUSE_HANDSHAKE_CLOSED,
    CAUSE_DROPPED,
    CAUSE_EXPIRED,
    CAUSE_DIGEST_REJECTED,
    CAUSE_AUTHENTICATION_REQUIRED,
};

static const char *const cause_texts[] = {
    [CAUSE_NO_ANSWER] = "no server answers",
    [CAUSE_HANDSHAKE_CLOSED] =
        "it accepts connections but grants no session, as a server does that has no quorum, has "
        "lost data, or has reached maxClientCnxns for this host",
    [CAUSE_DROPPED] = "it drops each connection at once, as a server does when a request is larger "
                      "than its jute.maxbuffer",
    [CAUSE_EXPIRED] = "the session has expired",
    [CAUSE_DIGEST_REJECTED] = "it rejects digest authentication, which a master with a secret uses",
    [CAUSE_AUTHENTICATION_REQUIRED] =
        "it requires SASL or another scheme of authentication, and a master has only digest, and "
        "that only with a secret",
};

struct zk_session {
    struct loop *loop;
    struct zk_session_observer observer;
    const struct settings *settings;
    int64_t timeout_ms; /* as we ask for it, and then as the server has granted it */
    char *root;
    struct zk_acl *acl;
    bool leads;

    GPtrArray *servers;  /* of struct address */
    GPtrArray *resolved; /* "address:port", for the next handle */
    GPtrArray *lookups;  /* of struct server_lookup, in progress */
    zhandle_t *handle;
    bool connected;
    bool acl_checked;      /* on this connection, with these secrets and in this role */
    struct event *ready;   /* what the client waits for */
    struct event *renewal; /* starts a new session; set while we are not connected */
    unsigned in_flight;
    struct server_watch *server_watch;
    struct throttle silence_log;

    int64_t connected_ms;
    int64_t resume_ms;     /* we do not connect before this */
    int64_t pass_began_ms; /* through the list of servers */
    enum cause cause;
    /* Since a connection was last healthy: */
    unsigned failures;
    unsigned logged_causes; /* a bit for each */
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

static void log_cause_once(struct zk_session *session)
{
    if (!(session->logged_causes & 1U << session->cause))
        g_warning("no session with ZooKeeper at %s: %s; will keep trying",
                  session->settings->zookeeper_url, cause_texts[session->cause]);
    session->logged_causes |= 1U << session->cause;
}

static void log_connected(const struct zk_session *session)
{
    g_info("connected to ZooKeeper at %s, with a session timeout of %" G_GINT64_FORMAT " ms",
           zoo_get_current_server(session->handle), session->timeout_ms);
}

static void on_connected(struct zk_session *session)
{
    session->timeout_ms = zoo_recv_timeout(session->handle);
    session->connected_ms = clock_now().steady_ms;
    session->cause = CAUSE_NO_ANSWER;
    session->acl_checked = false;
    evtimer_del(session->renewal);
    if (session->failures < BACK_OFF_AFTER)
        log_connected(session);
    notify(session, SESSION_CONNECTED);
}

static void on_disconnected(struct zk_session *session)
{
    bool refused = zk_session_refusal(session) != NULL;
    if (++session->failures >= BACK_OFF_AFTER) {
        unsigned doublings = MIN(session->failures - BACK_OFF_AFTER, 16);
        session->resume_ms = clock_now().steady_ms + MIN(MIN_PAUSE_MS << doublings, MAX_PAUSE_MS);
        if (!refused)
            session->cause = CAUSE_DROPPED;
    }
    if (refused || session->cause == CAUSE_DROPPED)
        log_cause_once(session);
    else
        g_warning("lost the connection to ZooKeeper");
    if (!evtimer_pending(session->renewal, NULL))
        alarm_in(session->renewal, session->timeout_ms);
    notify(session, SESSION_DISCONNECTED);
}

/* The client does not announce every change of state, so we check after each call into it. */
static void check_state(struct zk_session *session)
{
    int state = zoo_state(session->handle);
    if (state == ZOO_EXPIRED_SESSION_STATE || state == ZOO_AUTH_FAILED_STATE) {
        session->cause = state == ZOO_AUTH_FAILED_STATE ? CAUSE_DIGEST_REJECTED : CAUSE_EXPIRED;
        alarm_in(session->renewal, 0);
    }
    if (session->connected == (state == ZOO_CONNECTED_STATE))
        return;
    session->connected = !session->connected;
    if (session->connected)
        on_connected(session);
    else
        on_disconnected(session);
}

static void check_acl(struct zk_session *session)
{
    if (!session->acl_checked)
        zk_acl_check(session->acl, session->handle, session->leads);
    session->acl_checked = true;
}

static void on_reply(void *context, struct zk_call *call, const struct zk_reply *reply)
{
    struct zk_session *session = context;
    session->in_flight--;
    if (reply->authentication_required)
        session->cause = CAUSE_AUTHENTICATION_REQUIRED;
    bool answered = session->connected && reply->result != RESULT_UNKNOWN;
    /* The ACLs are checked after the first write, so that `store dump` never changes them. */
    if (answered && call->kind == CALL_MULTI)
        check_acl(session);
    if (answered && (call->kind == CALL_MULTI ||
                     clock_now().steady_ms >= session->connected_ms + HEALTHY_AFTER_MS)) {
        if (session->failures >= BACK_OFF_AFTER)
            log_connected(session);
        session->failures = session->logged_causes = 0;
    }
    session->observer.on_reply(session->observer.context, call, reply);
}

static void on_ready(evutil_socket_t fd, short what, void *data);

/* The client takes this for a broken connection, and dials the next server. */
static void leave_silent_server(void *context)
{
    struct zk_session *session = context;
    if (throttle_allows(&session->silence_log, clock_now().steady_ms))
        g_warning("ZooKeeper at %s is silent while another server answers; trying the next one",
                  zoo_get_current_server(session->handle));
    shutdown(event_get_fd(session->ready), SHUT_RDWR);
}

/* At the end of its list, the client asks for a pause of 1/60 of the session timeout, even if it
 * has tried only one server. We count that pause from the start of the pass, and limit it. */
static int64_t pause_after_pass_ms(struct zk_session *session)
{
    int64_t now_ms = clock_now().steady_ms;
    int64_t pause_ms = MIN(session->timeout_ms / 60, MAX_PAUSE_BETWEEN_PASSES_MS);
    session->pass_began_ms = CLAMP(session->pass_began_ms + pause_ms, now_ms, now_ms + pause_ms);
    return session->pass_began_ms - now_ms;
}

/* The event is assigned afresh each time: a new connection often gets the old descriptor's number,
 * which epoll has forgotten by then. */
static void wait_for_client(struct zk_session *session)
{
    event_del(session->ready);
    int fd = -1;
    int interest = 0;
    struct timeval timeout = {0};
    /* The client connects only inside zookeeper_interest(), so we pause by not calling it. */
    int64_t pause_ms = session->resume_ms - clock_now().steady_ms;
    if (pause_ms > 0 || zookeeper_interest(session->handle, &fd, &interest, &timeout) != ZOK) {
        fd = -1;
        pause_ms = MAX(pause_ms, RETRY_MS);
        timeout = (struct timeval){pause_ms / 1000, pause_ms % 1000 * 1000};
    } else if (fd < 0) {
        timeout = (struct timeval){.tv_usec = pause_after_pass_ms(session) * 1000};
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
    check_state(session);
    if (fd >= 0 && (!session->connected || session->in_flight > 0))
        server_watch_start(session->server_watch, zoo_get_current_server(session->handle));
    else
        server_watch_stop(session->server_watch);
}

/* We check for input ourselves. If the client is told to read when there is none, it allocates a
 * buffer, and leaks that if a send then fails. */
static bool has_input(int fd)
{
    int size = 0;
    return ioctl(fd, FIONREAD, &size) == 0 && size > 0;
}

static void on_ready(evutil_socket_t fd, short what, void *data)
{
    struct zk_session *session = data;
    int events = (what & EV_READ ? ZOOKEEPER_READ : 0) | (what & EV_WRITE ? ZOOKEEPER_WRITE : 0);
    if (events != 0)
        server_watch_stop(session->server_watch);
    int64_t end_ms = clock_now().steady_ms + TURN_MS;
    while (events != 0) {
        bool in_handshake = zoo_state(session->handle) == ZOO_ASSOCIATING_STATE;
        int code = zookeeper_process(session->handle, events);
        if (code == ZCONNECTIONLOSS && !session->connected)
            session->cause = in_handshake ? CAUSE_HANDSHAKE_CLOSED : CAUSE_NO_ANSWER;
        check_state(session);
        events =
            code == ZOK && clock_now().steady_ms < end_ms && has_input(fd) ? ZOOKEEPER_READ : 0;
    }
    wait_for_client(session);
}

static void on_watch(zhandle_t *handle G_GNUC_UNUSED, int type, int state G_GNUC_UNUSED,
                     const char *path G_GNUC_UNUSED, void *session)
{
    if (type != ZOO_SESSION_EVENT)
        notify(session, SESSION_WATCH_FIRED);
}

/* The client logs every failed try to connect, so we drop its lines and write our own. */
static void drop_log_line(const char *line G_GNUC_UNUSED)
{
}

static void open_handle(struct zk_session *session)
{
    GPtrArray *resolved = session->resolved;
    alarm_in(session->renewal, session->timeout_ms);
    if (resolved->len == 0)
        return;
    /* The client advances by two addresses at each failure, so it would never try half of a list of
     * even length. A duplicate makes the length odd. */
    if (resolved->len % 2 == 0)
        g_ptr_array_add(resolved, g_strdup(resolved->pdata[0]));
    g_ptr_array_add(resolved, NULL);
    server_watch_set_servers(session->server_watch, (char **)resolved->pdata);
    g_autofree char *hosts = g_strjoinv(",", (char **)resolved->pdata);
    session->handle =
        zookeeper_init2(hosts, on_watch, (int)session->timeout_ms, NULL, session, 0, drop_log_line);
    if (!session->handle)
        return;
    zk_acl_log_in(session->acl, session->handle);
    zoo_set_servers_resolution_delay(session->handle, -1);
    wait_for_client(session);
}

static void on_resolved(void *context, char **addresses)
{
    struct server_lookup *done = context;
    struct zk_session *session = done->session;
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

/* We resolve the servers' names ourselves, because the client would block the loop to do it. */
static void begin_session(struct zk_session *session)
{
    session->timeout_ms = session->settings->session_timeout_ms;
    alarm_in(session->renewal, session->timeout_ms);
    g_ptr_array_set_size(session->resolved, 0);
    FOR_EACH_VALUE (struct address, server, session->servers) {
        struct server_lookup *pending = g_new(struct server_lookup, 1);
        *pending = (struct server_lookup){
            session, server, lookup_start(session->loop, server->host, on_resolved, pending)};
        g_ptr_array_add(session->lookups, pending);
    }
}

/* zookeeper_close() would block for up to 3 s to send what is queued, and for 1.5 s to get a reply.
 * A socket that is shut down ends both waits. At worst, the session then has to expire. */
static void close_handle(struct zk_session *session)
{
    if (session->connected)
        shutdown(event_get_fd(session->ready), session->in_flight > 0 ? SHUT_RDWR : SHUT_RD);
    server_watch_stop(session->server_watch);
    event_del(session->ready);
    session->connected = false;
    zk_acl_stop(session->acl);
    g_clear_pointer(&session->handle, zookeeper_close);
}

/* Replaces the session. The client never reports an expiry while it is cut off, nor when the server
 * has lost its data, so a whole session timeout without a connection counts as one too. */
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
    if (!session->connected)
        log_cause_once(session);
    if (resolving) {
        alarm_in(session->renewal, session->timeout_ms);
        return;
    }
    session->cause = CAUSE_NO_ANSWER;
    notify(session, SESSION_ENDED);
    close_handle(session);
    begin_session(session);
}

struct zk_session *zk_session_new(struct loop *loop, const struct settings *settings,
                                  struct zk_session_observer observer)
{
    int64_t interval_ms =
        settings->leader_timeout_ms > 0
            ? MAX(settings->leader_timeout_ms / INTERVALS_PER_LEADER_TIMEOUT, MIN_INTERVAL_MS)
            : 0;
    struct zk_session *session = g_new(struct zk_session, 1);
    *session = (struct zk_session){
        .loop = loop,
        .observer = observer,
        .settings = settings,
        .root = g_strconcat(settings->zookeeper_dir, ZK_ROOT_SUFFIX, NULL),
        .servers = address_parse_list(settings->zookeeper_url, DEFAULT_PORT, NULL),
        .resolved = g_ptr_array_new_with_free_func(g_free),
        .lookups = g_ptr_array_new_with_free_func(g_free),
        .ready = evtimer_new(loop_base(loop), on_ready, session),
        .renewal = evtimer_new(loop_base(loop), renew, session),
        .server_watch = server_watch_new(loop, interval_ms, leave_silent_server, session),
    };
    session->acl = zk_acl_new(session->root, &settings->keyring);
    begin_session(session);
    return session;
}

void zk_session_free(struct zk_session *session)
{
    stop_resolving(session);
    close_handle(session);
    server_watch_free(session->server_watch);
    event_free(session->renewal);
    event_free(session->ready);
    g_ptr_array_unref(session->lookups);
    g_ptr_array_unref(session->resolved);
    g_ptr_array_unref(session->servers);
    zk_acl_free(session->acl);
    g_free(session->root);
    g_free(session);
}

const char *zk_session_refusal(const struct zk_session *session)
{
    bool refused =
        session->cause == CAUSE_DIGEST_REJECTED || session->cause == CAUSE_AUTHENTICATION_REQUIRED;
    return refused ? cause_texts[session->cause] : NULL;
}

void zk_session_move(struct zk_session *session)
{
    if (!session->connected)
        return;
    g_warning("ZooKeeper at %s may differ from the other servers; starting a new session",
              zoo_get_current_server(session->handle));
    alarm_in(session->renewal, 0);
}

void zk_session_set_leading(struct zk_session *session, bool leads)
{
    if (session->leads != leads) {
        session->leads = leads;
        session->acl_checked = false;
        zk_acl_stop(session->acl);
    }
    if (leads && session->connected && !session->acl_checked) {
        check_acl(session);
        wait_for_client(session);
    }
}

void zk_session_reload(struct zk_session *session)
{
    if (!zk_acl_reload(session->acl, session->handle))
        return;
    session->acl_checked = false;
    if (!session->connected)
        return;
    check_acl(session);
    wait_for_client(session);
}

void zk_session_call(struct zk_session *session, GQueue *calls)
{
    if (g_queue_is_empty(calls))
        return;
    struct zk_call *call;
    while ((call = g_queue_pop_head(calls))) {
        session->in_flight++;
        zk_request_send(session->handle, zk_acl_for_new_znodes(session->acl), call, on_reply,
                        session);
    }
    if (session->handle)
        wait_for_client(session);
}
