#include "loop/loop.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"

/* libevent gives a new event the priority PRIORITIES / 2. */
enum {
    URGENT,
    ORDINARY,
    PRIORITIES
};

enum {
    /* After running ordinary events for this long, the loop polls again for urgent ones. */
    TURN_US = 15 * 1000,
};

struct loop {
    struct event_base *base;
    struct resolver *resolver;

    int spare_fd; /* closed for a moment, to make room for a connection that is shed */
    struct throttle shed_log;
    struct event *marker; /* always pending, so that find_loop() gets from the base to the loop */
};

static void on_marker(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                      void *loop G_GNUC_UNUSED)
{
}

struct loop *loop_new(GError **error)
{
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME);
    event_config_set_max_dispatch_interval(config, &(struct timeval){.tv_usec = TURN_US}, -1,
                                           ORDINARY);
    struct event_base *base = event_base_new_with_config(config);
    event_config_free(config);
    if (base)
        event_base_priority_init(base, PRIORITIES);
    struct resolver *resolver = base ? resolver_new(base) : NULL;
    if (!resolver) {
        fail_with_errno(error, "cannot make an event loop");
        g_clear_pointer(&base, event_base_free);
        return NULL;
    }
    struct loop *loop = g_new(struct loop, 1);
    *loop = (struct loop){base, resolver, STDIN_FILENO,
                          .marker = event_new(base, -1, EV_PERSIST, on_marker, loop)};
    alarm_in(loop->marker, INT32_MAX);
    return loop;
}

void loop_free(struct loop *loop)
{
    if (!loop)
        return;
    /* libevent frees a closed bufferevent only in the next turn of the loop. */
    event_base_loop(loop->base, EVLOOP_NONBLOCK);
    event_free(loop->marker);
    resolver_free(loop->resolver);
    event_base_free(loop->base);
    g_free(loop);
}

static void log_line(int severity G_GNUC_UNUSED, const char *message)
{
    g_warning("libevent: %s", message);
}

void loop_take_over_log(void)
{
    event_set_log_callback(log_line);
}

struct event_base *loop_base(const struct loop *loop)
{
    return loop->base;
}

void loop_favour(struct event *event)
{
    event_priority_set(event, URGENT);
}

struct event *loop_on_signal(struct loop *loop, int number, event_callback_fn handler,
                             void *context)
{
    struct event *event = evsignal_new(loop->base, number, handler, context);
    evsignal_add(event, NULL);
    return event;
}

/* libevent's HTTP server replaces the callback argument of its listeners, so their error callback
 * cannot be given the loop. It finds the loop here, as the argument of the base's marker event. */
static int find_loop(const struct event_base *base G_GNUC_UNUSED, const struct event *event,
                     void *loop)
{
    if (event_get_callback(event) != on_marker)
        return 0;
    *(struct loop **)loop = event_get_callback_arg(event);
    return 1;
}

void loop_shed_connection(struct event_base *base, int listening_fd)
{
    const char *cause = g_strerror(errno);
    struct loop *loop;
    event_base_foreach_event(base, find_loop, &loop);
    if (throttle_allows(&loop->shed_log, clock_now().steady_ms))
        g_warning("cannot accept a connection: %s", cause);
    close(loop->spare_fd);
    close(accept4(listening_fd, NULL, NULL, SOCK_CLOEXEC));
    loop->spare_fd = open("/dev/null", O_RDONLY);
}

struct instant clock_now(void)
{
    int64_t wall_ms = g_get_real_time() / 1000;
    time_t wall_s = wall_ms / 1000;
    struct tm local;
    localtime_r(&wall_s, &local);
    return (struct instant){g_get_monotonic_time() / 1000, wall_ms, (int32_t)local.tm_gmtoff};
}

void alarm_in(struct event *timer, int64_t delay_ms)
{
    evtimer_add(timer, (&(struct timeval){delay_ms / 1000, delay_ms % 1000 * 1000}));
}

void alarm_at(struct event *timer, int64_t steady_ms)
{
    int64_t now_ms = g_get_monotonic_time() / 1000;
    if (steady_ms == NEVER)
        evtimer_del(timer);
    else
        alarm_in(timer, MAX(steady_ms - now_ms, 0));
}

uint64_t random_id(void)
{
    uint64_t id = 0;
    while (getrandom(&id, sizeof id, 0) != sizeof id || id == 0)
        continue;
    return id;
}

struct lookup *lookup_start(struct loop *loop, const char *host, lookup_fn *done, void *context)
{
    return resolver_look_up(loop->resolver, host, false, done, context);
}

struct lookup *lookup_enqueue(struct loop *loop, const char *host, lookup_fn *done, void *context)
{
    return resolver_look_up(loop->resolver, host, true, done, context);
}
