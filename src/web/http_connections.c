#include "web/http_connections.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>

#include "base/collections.h"
#include "base/units.h"
#include "net/listener.h"
#include "web/admission.h"

enum {
    MAX_HEADERS_SIZE = 64 * KIB,
    MAX_BODY_SIZE = 4 * MIB,
    MAX_STRANGER_BODY_SIZE = 64 * KIB,
    MAX_STRANGER_LINES = 200,    /* the server keeps each header apart, at some 80 bytes */
    MAX_UNREAD_SIZE = 128 * MIB, /* of all replies together */
    REPLY_TIMEOUT_MS = 120 * 1000,
    FEWEST_VISITORS = 8,
    MOST_VISITORS = 1024,
};

struct http_connections {
    struct evhttp *http;
    SSL_CTX *tls;
    const char *token;
    int64_t request_timeout_ms;
    unsigned limit;
    GPtrArray *listeners; /* the server owns them */
    GQueue queue;         /* the one that has been in its phase for longest comes first */
    GHashTable *adopted;  /* by stream */
    struct event *audit;  /* of the unread replies */
};

enum phase {
    PHASE_ASKING,
    PHASE_SERVED, /* from the whole request to the last byte of the reply */
    PHASE_IDLE,
};

struct visitor {
    struct http_connections *visitors;
    GList node;
    struct bufferevent *stream;           /* we hold a reference */
    struct evhttp_connection *connection; /* NULL until it is adopted */
    struct evbuffer_cb_entry *watch;
    struct evbuffer_cb_entry *output_watch;
    unsigned lines; /* of its request, while it is a stranger */
    struct event *timer;
    enum phase phase;
    bool stranger;
};

/* Links may take seven eighths of the descriptors, so a seventh of theirs is left. That is cut into
 * seven shares: one for each of a master's three servers, and four for its relay, which has twice
 * as many connections, of two descriptors each. */
unsigned http_connections_limit(void)
{
    int64_t share = descriptors_for_links() / 7 / 7;
    return CLAMP(share, FEWEST_VISITORS, MOST_VISITORS);
}

/* ---- Leaving ---- */

static void visitor_free(struct visitor *visitor)
{
    g_queue_unlink(&visitor->visitors->queue, &visitor->node);
    g_hash_table_remove(visitor->visitors->adopted, visitor->stream);
    evbuffer_remove_cb_entry(bufferevent_get_input(visitor->stream), visitor->watch);
    evbuffer_remove_cb_entry(bufferevent_get_output(visitor->stream), visitor->output_watch);
    bufferevent_decref(visitor->stream);
    event_free(visitor->timer);
    g_free(visitor);
}

static void on_closed(struct evhttp_connection *connection G_GNUC_UNUSED, void *visitor)
{
    visitor_free(visitor);
}

static size_t unsent_bytes(const struct visitor *visitor)
{
    return evbuffer_get_length(bufferevent_get_output(visitor->stream));
}

/* Past the server's buffer, since nobody will wait for it to drain. */
static void say_at_once(const struct visitor *visitor, const char *words)
{
    SSL *session = bufferevent_openssl_get_ssl(visitor->stream);
    if (!session)
        send(bufferevent_getfd(visitor->stream), words, strlen(words), MSG_NOSIGNAL);
    else if (SSL_is_init_finished(session) && SSL_write(session, words, (int)strlen(words)) <= 0)
        ERR_clear_error();
}

/* Frees @visitor. The server takes this for a timeout, and so spares a request that a handler still
 * holds. */
static void dismiss(struct visitor *visitor, const char *last_words)
{
    if (visitor->phase == PHASE_ASKING && !unsent_bytes(visitor))
        say_at_once(visitor, last_words);
    bufferevent_trigger_event(visitor->stream, BEV_EVENT_READING | BEV_EVENT_TIMEOUT, 0);
}

/* The oldest stranger, else the oldest whom no handler is working for, else the @newcomer. */
static struct visitor *least_deserving(struct visitor *newcomer)
{
    struct visitor *choice = newcomer;
    FOR_EACH (struct visitor, visitor, &newcomer->visitors->queue) {
        if (visitor == newcomer || !visitor->connection)
            continue;
        if (visitor->stranger)
            return visitor;
        if (choice == newcomer && (visitor->phase != PHASE_SERVED || unsent_bytes(visitor)))
            choice = visitor;
    }
    return choice;
}

/* Those who have had longest to read give way, but never the last. */
static void audit_replies(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct http_connections *visitors = data;
    size_t total = 0;
    FOR_EACH (struct visitor, visitor, &visitors->queue)
        total += unsent_bytes(visitor);
    FOR_EACH (struct visitor, visitor, &visitors->queue) {
        size_t unsent = unsent_bytes(visitor);
        if (total > MAX_UNREAD_SIZE && unsent > 0 && unsent < total) {
            total -= unsent;
            dismiss(visitor, TOO_MANY_CONNECTIONS);
        }
    }
}

/* Smaller replies cannot pass the limit, even if every visitor leaves one unread. */
static void on_output(struct evbuffer *output G_GNUC_UNUSED, const struct evbuffer_cb_info *change,
                      void *visitors)
{
    if (change->n_added > MAX_UNREAD_SIZE / MOST_VISITORS)
        event_active(((struct http_connections *)visitors)->audit, 0, 0);
}

/* ---- Requests ---- */

static void enter(struct visitor *visitor, enum phase phase)
{
    struct http_connections *visitors = visitor->visitors;
    visitor->phase = phase;
    alarm_in(visitor->timer,
             phase == PHASE_SERVED ? REPLY_TIMEOUT_MS : visitors->request_timeout_ms);
    g_queue_unlink(&visitors->queue, &visitor->node);
    g_queue_push_tail_link(&visitors->queue, &visitor->node);
}

static int body_limit(const struct visitor *visitor)
{
    return visitor->stranger && visitor->visitors->token ? MAX_STRANGER_BODY_SIZE : MAX_BODY_SIZE;
}

/* The server shows no header until it has read the body. But it takes only whole lines from @input,
 * so each is there to be seen. This decides limits, and never who is served. */
static bool shows_token(struct evbuffer *input, const char *token)
{
    size_t size = evbuffer_get_length(input);
    g_autofree char *text = g_strndup((char *)evbuffer_pullup(input, -1), size);
    char *value = text ? strcasestr(text, BEARER) : NULL;
    if (value)
        value[strcspn(value, "\r\n")] = '\0';
    return bears_token(value, token);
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
    struct visitor *visitor = data;
    const char *token = visitor->visitors->token;
    if (change->n_added == 0)
        return;
    if (visitor->phase == PHASE_IDLE)
        enter(visitor, PHASE_ASKING);
    if (visitor->stranger && token && shows_token(input, token)) {
        visitor->stranger = false;
        evhttp_connection_set_max_body_size(visitor->connection, body_limit(visitor));
    }
    if (visitor->stranger && token)
        visitor->lines += count_new_lines(input, change->n_added);
    /* The server has no limit for a chunk's first line, nor for requests that are sent ahead. */
    if (visitor->lines > MAX_STRANGER_LINES ||
        evbuffer_get_length(input) > (size_t)MAX_HEADERS_SIZE + body_limit(visitor))
        event_active(visitor->timer, EV_READ, 0);
}

static void on_replied(struct evhttp_request *request G_GNUC_UNUSED, void *visitor)
{
    enter(visitor, PHASE_IDLE);
}

void http_connections_note_request(struct http_connections *visitors,
                                   struct evhttp_request *request)
{
    struct visitor *visitor = g_hash_table_lookup(
        visitors->adopted,
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)));
    if (!visitors->token)
        visitor->stranger = false;
    visitor->lines = 0;
    enter(visitor, PHASE_SERVED);
    evhttp_request_set_on_complete_cb(request, on_replied, visitor);
}

/* ---- Arriving ---- */

static void set_accepting(const struct http_connections *visitors, bool accepting)
{
    for (unsigned i = 0; i < visitors->listeners->len; i++)
        (accepting ? evconnlistener_enable : evconnlistener_disable)(visitors->listeners->pdata[i]);
}

/* libevent 2.1 tells nobody of a new connection, but makes it the context of its stream. */
static void adopt(struct visitor *visitor)
{
    struct http_connections *visitors = visitor->visitors;
    set_accepting(visitors, true);
    bufferevent_getcb(visitor->stream, NULL, NULL, NULL, (void **)&visitor->connection);
    if (!visitor->connection) {
        visitor_free(visitor);
        return;
    }
    g_hash_table_insert(visitors->adopted, visitor->stream, visitor);
    evhttp_connection_set_closecb(visitor->connection, on_closed, visitor);
    evhttp_connection_set_max_body_size(visitor->connection, body_limit(visitor));
    setsockopt(bufferevent_getfd(visitor->stream), IPPROTO_TCP, TCP_NODELAY, &(int){1},
               sizeof(int));
    enter(visitor, PHASE_ASKING);
    if (g_hash_table_size(visitors->adopted) > visitors->limit)
        dismiss(least_deserving(visitor), TOO_MANY_CONNECTIONS);
}

/* @what is EV_READ if too much was read. */
static void on_timer(evutil_socket_t fd G_GNUC_UNUSED, short what, void *data)
{
    struct visitor *visitor = data;
    if (!visitor->connection)
        adopt(visitor);
    else if (what & EV_READ)
        dismiss(visitor, LAST_WORDS("413 Content Too Large", "The request is too large."));
    else
        dismiss(visitor, LAST_WORDS("408 Request Timeout", "The request took too long to arrive."));
}

static struct bufferevent *on_accepted(struct event_base *base, void *data)
{
    struct http_connections *visitors = data;
    struct visitor *visitor = g_new(struct visitor, 1);
    struct bufferevent *stream =
        visitors->tls
            ? bufferevent_openssl_socket_new(base, -1, SSL_new(visitors->tls),
                                             BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE)
            : bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_incref(stream);
    *visitor = (struct visitor){
        .visitors = visitors,
        .node.data = visitor,
        .stream = stream,
        .watch = evbuffer_add_cb(bufferevent_get_input(stream), on_input, visitor),
        .output_watch = evbuffer_add_cb(bufferevent_get_output(stream), on_output, visitors),
        .timer = evtimer_new(base, on_timer, visitor),
        .stranger = true,
    };
    g_queue_push_tail_link(&visitors->queue, &visitor->node);
    event_active(visitor->timer, EV_TIMEOUT, 0); /* which runs before the socket is first polled */
    /* A full server takes one at each turn of the loop, so that each has time to speak. */
    if (visitors->queue.length > visitors->limit)
        set_accepting(visitors, false);
    return stream;
}

void http_connections_listen(struct http_connections *visitors, struct evconnlistener *listener)
{
    g_ptr_array_add(visitors->listeners, listener);
    evhttp_bind_listener(visitors->http, listener);
}

struct http_connections *http_connections_new(struct loop *loop, struct evhttp *http, SSL_CTX *tls,
                                              const char *token, int64_t request_timeout_ms)
{
    struct http_connections *visitors = g_new(struct http_connections, 1);
    *visitors = (struct http_connections){
        .http = http,
        .tls = tls,
        .token = token,
        .request_timeout_ms = request_timeout_ms,
        .limit = http_connections_limit(),
        .listeners = g_ptr_array_new(),
        .adopted = g_hash_table_new(NULL, NULL),
        .audit = evtimer_new(loop_base(loop), audit_replies, visitors),
    };
    evhttp_set_max_headers_size(http, MAX_HEADERS_SIZE);
    /* A client that is still sending too large a body would see a reset, and not the refusal. */
    evhttp_set_flags(http, EVHTTP_SERVER_LINGERING_CLOSE);
    evhttp_set_bevcb(http, on_accepted, visitors);
    return visitors;
}

void http_connections_free(struct http_connections *visitors)
{
    FOR_EACH (struct visitor, unadopted, &visitors->queue)
        visitor_free(unadopted);
    event_free(visitors->audit);
    g_hash_table_unref(visitors->adopted);
    g_ptr_array_unref(visitors->listeners);
    g_free(visitors);
}
