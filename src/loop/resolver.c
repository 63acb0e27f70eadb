#include "loop/resolver.h"

#include <errno.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/collections.h"
#include "base/log.h"

enum {
    MAX_THREADS = 16,
    /* Each answer makes its caller open a socket. Thousands at once would all be ready together,
     * and every turn of the loop would poll them again, so answers are delivered in batches. */
    LOOKUPS_PER_TURN = 64,
    LOG_INTERVAL_MS = 60 * 1000,
};

/* What the threads share with the loop. It is reference-counted, since they may outlive it. */
struct answers {
    GAsyncQueue *queries;
    int eventfd; /* readable when there are any */
};

/* One call of getaddrinfo(). While it runs, its thread owns the last three fields. */
struct query {
    struct resolver *resolver;
    char *host;
    GQueue lookups;
    enum {
        QUERY_WAITING,
        QUERY_RUNNING,
        QUERY_ANSWERED,
    } state;
    GList node; /* in the resolver's queue for that state, unless it runs */
    struct answers *answers;
    GPtrArray *addresses;
    const char *failure;
};

struct lookup {
    struct query *query;
    GList node;
    lookup_fn *done;
    void *context;
};

struct resolver {
    GHashTable *queries; /* those that wait or run, by host */
    GQueue waiting;
    unsigned threads;
    GQueue answered;
    struct answers *answers;
    struct event *readable;
    struct event *delivery;

    GHashTable *logged; /* the names whose failure has been logged in this interval */
    int64_t logged_until_ms;
    struct throttle throttle;
};

static void query_free(void *data)
{
    struct query *query = data;
    g_ptr_array_unref(query->addresses);
    g_free(query->host);
    g_free(query);
}

static void answers_clear(void *data)
{
    struct answers *answers = data;
    g_async_queue_unref(answers->queries);
    close(answers->eventfd);
}

/* ---- On a thread ---- */

static void *run_query(void *data)
{
    struct query *query = data;
    struct addrinfo *results = NULL;
    int status =
        getaddrinfo(query->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &results);
    if (status != 0)
        query->failure = status == EAI_SYSTEM ? g_strerror(errno) : gai_strerror(status);
    int ipv4_count = 0;
    for (const struct addrinfo *at = results; at; at = at->ai_next) {
        char numeric[NI_MAXHOST];
        if (getnameinfo(at->ai_addr, at->ai_addrlen, numeric, sizeof numeric, NULL, 0,
                        NI_NUMERICHOST) == 0)
            g_ptr_array_insert(query->addresses, at->ai_family == AF_INET ? ipv4_count++ : -1,
                               g_strdup(numeric));
    }
    g_clear_pointer(&results, freeaddrinfo);

    struct answers *answers = query->answers;
    g_async_queue_push(answers->queries, query);
    eventfd_write(answers->eventfd, 1);
    g_atomic_rc_box_release_full(answers, answers_clear);
    return NULL;
}

/* ---- In the loop ---- */

static void log_failure(struct resolver *resolver, const struct query *query)
{
    int64_t now_ms = g_get_monotonic_time() / 1000;
    if (now_ms >= resolver->logged_until_ms) {
        g_hash_table_remove_all(resolver->logged);
        resolver->logged_until_ms = now_ms + LOG_INTERVAL_MS;
    }
    if (!g_hash_table_contains(resolver->logged, query->host) &&
        throttle_allows(&resolver->throttle, now_ms)) {
        string_set_add(resolver->logged, query->host);
        g_warning("cannot resolve %s: %s", query->host, query->failure);
    }
}

static void deliver_soon(struct resolver *resolver)
{
    if (resolver->answered.length > 0 && !evtimer_pending(resolver->delivery, NULL))
        evtimer_add(resolver->delivery, &(struct timeval){0});
}

static void deliver(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct resolver *resolver = data;
    for (int n = 0; n < LOOKUPS_PER_TURN && resolver->answered.length > 0; n++) {
        struct query *query = g_queue_peek_head(&resolver->answered);
        GList *node = g_queue_pop_head_link(&query->lookups);
        if (node) {
            g_autofree struct lookup *lookup = node->data;
            lookup->done(lookup->context, (char **)query->addresses->pdata);
        }
        if (query->lookups.length == 0) {
            g_queue_unlink(&resolver->answered, &query->node);
            query_free(query);
        }
    }
    deliver_soon(resolver);
}

static void finish(struct query *query)
{
    struct resolver *resolver = query->resolver;
    if (query->failure)
        log_failure(resolver, query);
    g_ptr_array_add(query->addresses, NULL);
    g_hash_table_remove(resolver->queries, query->host);
    query->state = QUERY_ANSWERED;
    queue_append(&resolver->answered, &query->node, query);
    deliver_soon(resolver);
}

static void start_thread(struct query *query)
{
    struct resolver *resolver = query->resolver;
    g_queue_unlink(&resolver->waiting, &query->node);
    query->state = QUERY_RUNNING;
    query->answers = g_atomic_rc_box_acquire(resolver->answers);

    /* The thread inherits this mask, and so never runs the handler of a signal. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run_query, query);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure == 0) {
        pthread_detach(thread);
        resolver->threads++;
        return;
    }
    g_atomic_rc_box_release(query->answers);
    query->failure = g_strerror(failure);
    finish(query);
}

static void on_answers(evutil_socket_t fd, short what G_GNUC_UNUSED, void *data)
{
    struct resolver *resolver = data;
    eventfd_read(fd, &(eventfd_t){0});
    for (struct query *query; (query = g_async_queue_try_pop(resolver->answers->queries));) {
        resolver->threads--;
        finish(query);
    }
    while (resolver->waiting.length > 0 && resolver->threads < MAX_THREADS)
        start_thread(g_queue_peek_head(&resolver->waiting));
}

static struct query *query_new(struct resolver *resolver, const char *host)
{
    struct query *query = g_new(struct query, 1);
    *query = (struct query){.resolver = resolver,
                            .host = g_strdup(host),
                            .addresses = g_ptr_array_new_with_free_func(g_free)};
    if (g_hostname_is_ip_address(host)) {
        g_ptr_array_add(query->addresses, g_strdup(host));
        finish(query);
    } else {
        g_hash_table_insert(resolver->queries, query->host, query);
        queue_append(&resolver->waiting, &query->node, query);
    }
    return query;
}

struct lookup *resolver_look_up(struct resolver *resolver, const char *host, bool may_wait,
                                lookup_fn *done, void *context)
{
    struct query *query = g_hash_table_lookup(resolver->queries, host);
    if (!query)
        query = query_new(resolver, host);
    if (query->state == QUERY_WAITING && (!may_wait || resolver->threads < MAX_THREADS))
        start_thread(query);
    struct lookup *lookup = g_new(struct lookup, 1);
    *lookup = (struct lookup){.query = query, .done = done, .context = context};
    queue_append(&query->lookups, &lookup->node, lookup);
    return lookup;
}

void lookup_cancel(struct lookup *lookup)
{
    struct query *query = lookup->query;
    g_queue_unlink(&query->lookups, &lookup->node);
    g_free(lookup);
    if (query->state == QUERY_WAITING && query->lookups.length == 0) {
        g_queue_unlink(&query->resolver->waiting, &query->node);
        g_hash_table_remove(query->resolver->queries, query->host);
        query_free(query);
    }
}

bool lookup_is_waiting(const struct lookup *lookup)
{
    return lookup->query->state == QUERY_WAITING;
}

struct resolver *resolver_new(struct event_base *base)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return NULL;
    struct resolver *resolver = g_new(struct resolver, 1);
    *resolver = (struct resolver){
        .queries = g_hash_table_new(g_str_hash, g_str_equal),
        .answers = g_atomic_rc_box_new(struct answers),
        .readable = event_new(base, fd, EV_READ | EV_PERSIST, on_answers, resolver),
        .delivery = evtimer_new(base, deliver, resolver),
        .logged = string_set_new(),
    };
    *resolver->answers = (struct answers){g_async_queue_new_full(query_free), fd};
    event_add(resolver->readable, NULL);
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    FOR_EACH (struct query, query, &resolver->answered)
        query_free(query);
    event_free(resolver->delivery);
    event_free(resolver->readable);
    g_atomic_rc_box_release_full(resolver->answers, answers_clear);
    g_hash_table_unref(resolver->logged);
    g_hash_table_unref(resolver->queries);
    g_free(resolver);
}
