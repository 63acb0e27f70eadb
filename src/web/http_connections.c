#include "web/http_connections.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>

#include "base/collections.h"
#include "base/units.h"
#include "net/listener.h"
#include "web/request_checks.h"

enum {
    MAX_HEADERS_SIZE = 64 * KIB,
    MAX_BODY_SIZE = 4 * MIB,
    MAX_UNTRUSTED_BODY_SIZE = 64 * KIB,
    MAX_UNTRUSTED_LINES = 200,   /* the server keeps each header apart, at some 80 bytes */
    MAX_UNSENT_SIZE = 128 * MIB, /* of all replies together */
    REPLY_TIMEOUT_MS = 120 * 1000,
    MIN_LIMIT = 8,
    MAX_LIMIT = 1024,
};

struct http_connections {
    struct evhttp *http;
    SSL_CTX *tls;
    const char *token;
    int64_t request_timeout_ms;
    unsigned limit;
    GPtrArray *listeners;       /* the server owns them */
    GQueue queue;               /* the one that has been in its phase for longest comes first */
    GHashTable *attached;       /* by stream */
    struct event *unsent_check; /* of the unread replies */
};

enum phase {
    PHASE_READING,
    PHASE_REPLYING, /* from the whole request to the last byte of the reply */
    PHASE_IDLE,
};

struct connection {
    struct http_connections *set;
    GList node;
    struct bufferevent *stream;      /* we hold a reference */
    struct evhttp_connection *evcon; /* NULL until it is attached */
    struct evbuffer_cb_entry *input_watch;
    struct evbuffer_cb_entry *output_watch;
    unsigned lines; /* of its request, while it is a untrusted */
    struct event *timer;
    enum phase phase;
    bool untrusted;
};

/* Links may take seven eighths of the descriptors, so a seventh of theirs is left. That is cut into
 * seven shares: one for each of a master's three servers, and four for its relay, which has twice
 * as many connections, of two descriptors each. */
unsigned http_connections_limit(void)
{
    int64_t share = descriptors_for_links() / 7 / 7;
    return CLAMP(share, MIN_LIMIT, MAX_LIMIT);
}

/* ---- Leaving ---- */

static void connection_free(struct connection *connection)
{
    g_queue_unlink(&connection->set->queue, &connection->node);
    g_hash_table_remove(connection->set->attached, connection->stream);
    evbuffer_remove_cb_entry(bufferevent_get_input(connection->stream), connection->input_watch);
    evbuffer_remove_cb_entry(bufferevent_get_output(connection->stream), connection->output_watch);
    bufferevent_decref(connection->stream);
    event_free(connection->timer);
    g_free(connection);
}

static void on_closed(struct evhttp_connection *evcon G_GNUC_UNUSED, void *connection)
{
    connection_free(connection);
}

static size_t unsent_bytes(const struct connection *connection)
{
    return evbuffer_get_length(bufferevent_get_output(connection->stream));
}

/* Past the server's buffer, since nobody will wait for it to drain. */
static void write_unbuffered(const struct connection *connection, const char *text)
{
    SSL *session = bufferevent_openssl_get_ssl(connection->stream);
    if (!session)
        send(bufferevent_getfd(connection->stream), text, strlen(text), MSG_NOSIGNAL);
    else if (SSL_is_init_finished(session) && SSL_write(session, text, (int)strlen(text)) <= 0)
        ERR_clear_error();
}

/* Frees @connection. The server takes this for a timeout, and so spares a request that a handler
 * still holds. */
static void close_with(struct connection *connection, const char *response)
{
    if (connection->phase == PHASE_READING && !unsent_bytes(connection))
        write_unbuffered(connection, response);
    bufferevent_trigger_event(connection->stream, BEV_EVENT_READING | BEV_EVENT_TIMEOUT, 0);
}

/* The oldest untrusted, else the oldest whom no handler is working for, else the @newest. */
static struct connection *choose_to_evict(struct connection *newest)
{
    struct connection *choice = newest;
    FOR_EACH (struct connection, connection, &newest->set->queue) {
        if (connection == newest || !connection->evcon)
            continue;
        if (connection->untrusted)
            return connection;
        if (choice == newest && (connection->phase != PHASE_REPLYING || unsent_bytes(connection)))
            choice = connection;
    }
    return choice;
}

/* Those who have had longest to read give way, but never the last. */
static void limit_unsent_bytes(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                               void *data)
{
    struct http_connections *connections = data;
    size_t total = 0;
    FOR_EACH (struct connection, connection, &connections->queue)
        total += unsent_bytes(connection);
    FOR_EACH (struct connection, connection, &connections->queue) {
        size_t unsent = unsent_bytes(connection);
        if (total > MAX_UNSENT_SIZE && unsent > 0 && unsent < total) {
            total -= unsent;
            close_with(connection, TOO_MANY_CONNECTIONS);
        }
    }
}

/* Smaller replies cannot pass the limit, even if every connection leaves one unread. */
static void on_output(struct evbuffer *output G_GNUC_UNUSED, const struct evbuffer_cb_info *change,
                      void *connections)
{
    if (change->n_added > MAX_UNSENT_SIZE / MAX_LIMIT)
        event_active(((struct http_connections *)connections)->unsent_check, 0, 0);
}

/* ---- Requests ---- */

static void set_phase(struct connection *connection, enum phase phase)
{
    struct http_connections *connections = connection->set;
    connection->phase = phase;
    alarm_in(connection->timer,
             phase == PHASE_REPLYING ? REPLY_TIMEOUT_MS : connections->request_timeout_ms);
    g_queue_unlink(&connections->queue, &connection->node);
    g_queue_push_tail_link(&connections->queue, &connection->node);
}

static int body_limit(const struct connection *connection)
{
    return connection->untrusted && connection->set->token ? MAX_UNTRUSTED_BODY_SIZE
                                                           : MAX_BODY_SIZE;
}

/* The server shows no header until it has read the body. But it takes only whole lines from @input,
 * so each is there to be seen. This decides limits, and never who is served. */
static bool input_has_token(struct evbuffer *input, const char *token)
{
    size_t size = evbuffer_get_length(input);
    g_autofree char *text = g_strndup((char *)evbuffer_pullup(input, -1), size);
    char *value = text ? strcasestr(text, BEARER) : NULL;
    if (value)
        value[strcspn(value, "\r\n")] = '\0';
    return has_bearer_token(value, token);
}

static unsigned count_new_lines(struct evbuffer *input, size_t added)
{
    const uint8_t *end = evbuffer_pullup(input, -1) + evbuffer_get_length(input);
    unsigned lines = 0;
    for (const uint8_t *at = end - MIN(added, evbuffer_get_length(input)); at < end; at++)
        lines += *at == '\n';
    return lines;
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *data)
{
    struct connection *connection = data;
    const char *token = connection->set->token;
    if (change->n_added == 0)
        return;
    if (connection->phase == PHASE_IDLE)
        set_phase(connection, PHASE_READING);
    if (connection->untrusted && token && input_has_token(input, token)) {
        connection->untrusted = false;
        evhttp_connection_set_max_body_size(connection->evcon, body_limit(connection));
    }
    if (connection->untrusted && token)
        connection->lines += count_new_lines(input, change->n_added);
    /* The server has no limit for a chunk's first line, nor for requests that are sent ahead. */
    if (connection->lines > MAX_UNTRUSTED_LINES ||
        evbuffer_get_length(input) > (size_t)MAX_HEADERS_SIZE + body_limit(connection))
        event_active(connection->timer, EV_READ, 0);
}

static void on_replied(struct evhttp_request *request G_GNUC_UNUSED, void *connection)
{
    set_phase(connection, PHASE_IDLE);
}

void http_connections_note_request(struct http_connections *connections,
                                   struct evhttp_request *request)
{
    struct connection *connection = g_hash_table_lookup(
        connections->attached,
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)));
    if (!connections->token)
        connection->untrusted = false;
    connection->lines = 0;
    set_phase(connection, PHASE_REPLYING);
    evhttp_request_set_on_complete_cb(request, on_replied, connection);
}

/* ---- Arriving ---- */

static void set_accepting(const struct http_connections *connections, bool accepting)
{
    for (unsigned i = 0; i < connections->listeners->len; i++)
        (accepting ? evconnlistener_enable
                   : evconnlistener_disable)(connections->listeners->pdata[i]);
}

/* libevent 2.1 tells nobody of a new connection, but makes it the context of its stream. */
static void attach(struct connection *connection)
{
    struct http_connections *connections = connection->set;
    set_accepting(connections, true);
    bufferevent_getcb(connection->stream, NULL, NULL, NULL, (void **)&connection->evcon);
    if (!connection->evcon) {
        connection_free(connection);
        return;
    }
    g_hash_table_insert(connections->attached, connection->stream, connection);
    evhttp_connection_set_closecb(connection->evcon, on_closed, connection);
    evhttp_connection_set_max_body_size(connection->evcon, body_limit(connection));
    setsockopt(bufferevent_getfd(connection->stream), IPPROTO_TCP, TCP_NODELAY, &(int){1},
               sizeof(int));
    set_phase(connection, PHASE_READING);
    if (g_hash_table_size(connections->attached) > connections->limit)
        close_with(choose_to_evict(connection), TOO_MANY_CONNECTIONS);
}

/* @what is EV_READ if too much was read. */
static void on_timer(evutil_socket_t fd G_GNUC_UNUSED, short what, void *data)
{
    struct connection *connection = data;
    if (!connection->evcon)
        attach(connection);
    else if (what & EV_READ)
        close_with(connection,
                   CLOSING_RESPONSE("413 Content Too Large", "The request is too large."));
    else
        close_with(connection,
                   CLOSING_RESPONSE("408 Request Timeout", "The request took too long to arrive."));
}

static struct bufferevent *on_accepted(struct event_base *base, void *data)
{
    struct http_connections *connections = data;
    struct connection *connection = g_new(struct connection, 1);
    struct bufferevent *stream =
        connections->tls
            ? bufferevent_openssl_socket_new(base, -1, SSL_new(connections->tls),
                                             BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE)
            : bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_incref(stream);
    *connection = (struct connection){
        .set = connections,
        .node.data = connection,
        .stream = stream,
        .input_watch = evbuffer_add_cb(bufferevent_get_input(stream), on_input, connection),
        .output_watch = evbuffer_add_cb(bufferevent_get_output(stream), on_output, connections),
        .timer = evtimer_new(base, on_timer, connection),
        .untrusted = true,
    };
    g_queue_push_tail_link(&connections->queue, &connection->node);
    event_active(connection->timer, EV_TIMEOUT,
                 0); /* which runs before the socket is first polled */
    /* A full server takes one at each turn of the loop, so that each has time to speak. */
    if (connections->queue.length > connections->limit)
        set_accepting(connections, false);
    return stream;
}

void http_connections_listen(struct http_connections *connections, struct evconnlistener *listener)
{
    g_ptr_array_add(connections->listeners, listener);
    evhttp_bind_listener(connections->http, listener);
}

struct http_connections *http_connections_new(struct loop *loop, struct evhttp *http, SSL_CTX *tls,
                                              const char *token, int64_t request_timeout_ms)
{
    struct http_connections *connections = g_new(struct http_connections, 1);
    *connections = (struct http_connections){
        .http = http,
        .tls = tls,
        .token = token,
        .request_timeout_ms = request_timeout_ms,
        .limit = http_connections_limit(),
        .listeners = g_ptr_array_new(),
        .attached = g_hash_table_new(NULL, NULL),
        .unsent_check = evtimer_new(loop_base(loop), limit_unsent_bytes, connections),
    };
    evhttp_set_max_headers_size(http, MAX_HEADERS_SIZE);
    /* A client that is still sending too large a body would see a reset, and not the refusal. */
    evhttp_set_flags(http, EVHTTP_SERVER_LINGERING_CLOSE);
    evhttp_set_bevcb(http, on_accepted, connections);
    return connections;
}

void http_connections_free(struct http_connections *connections)
{
    FOR_EACH (struct connection, unattached, &connections->queue)
        connection_free(unattached);
    event_free(connections->unsent_check);
    g_hash_table_unref(connections->attached);
    g_ptr_array_unref(connections->listeners);
    g_free(connections);
}
