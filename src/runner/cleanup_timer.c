#include "runner/cleanup_timer.h"

#include <signal.h>
#include <unistd.h>

#include "loop/loop.h"
#include "runner/child.h"
#include "runner/cleanup.h"

/* With a size limit, the clean-up runs every 10 s, because a job can fill a disk quickly. If it is
 * slow, the pause grows to 20 times its duration, to leave the disk to the jobs. */
enum {
    SIZE_CHECK_INTERVAL_MS = 10 * 1000,
    PAUSE_PER_BUSY_MS = 20,
};

struct cleanup_timer {
    const struct settings *settings;
    active_ids_fn *active_ids;
    void *context;
    struct event *due;
    struct event *child_ended;
    pid_t child; /* -1 between clean-ups */
    int64_t started_ms;
    bool reloaded; /* since the last clean-up started */
};

static void schedule_next(struct cleanup_timer *timer)
{
    int64_t pause_ms = timer->settings->cleanup_interval_ms;
    int64_t busy_ms = clock_now().steady_ms - timer->started_ms;
    if (timer->settings->work_dir_max_bytes)
        pause_ms = MIN(pause_ms, MAX(SIZE_CHECK_INTERVAL_MS, PAUSE_PER_BUSY_MS * busy_ms));
    timer->child = -1;
    alarm_in(timer->due, timer->reloaded ? 0 : pause_ms);
}

static void on_due(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct cleanup_timer *timer = data;
    timer->started_ms = clock_now().steady_ms;
    timer->reloaded = false;
    g_auto(GStrv) ids = timer->active_ids(timer->context);
    g_autoptr(GError) error = NULL;
    int input = cleanup_write_input(timer->settings, ids, &error);
    if (input >= 0) {
        timer->child = child_spawn_self(CLEANUP_LABEL, NULL, input, STDERR_FILENO, &error);
        close(input);
    }
    if (error) {
        g_warning("cannot clean up: %s", error->message);
        schedule_next(timer);
    }
}

static void on_child_ended(evutil_socket_t number G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                           void *data)
{
    struct cleanup_timer *timer = data;
    if (timer->child < 0 || !child_has_ended(timer->child))
        return;
    child_reap(timer->child);
    schedule_next(timer);
}

struct cleanup_timer *cleanup_timer_new(struct event_base *base, const struct settings *settings,
                                        active_ids_fn *active_ids, void *context)
{
    struct cleanup_timer *timer = g_new(struct cleanup_timer, 1);
    *timer = (struct cleanup_timer){
        .settings = settings,
        .active_ids = active_ids,
        .context = context,
        .due = evtimer_new(base, on_due, timer),
        .child_ended = evsignal_new(base, SIGCHLD, on_child_ended, timer),
        .child = -1,
    };
    evsignal_add(timer->child_ended, NULL);
    alarm_in(timer->due, 0);
    return timer;
}

void cleanup_timer_reload(struct cleanup_timer *timer)
{
    timer->reloaded = true;
    if (timer->child < 0)
        alarm_in(timer->due, 0);
}

void cleanup_timer_free(struct cleanup_timer *timer)
{
    if (timer->child > 0) {
        kill(timer->child, SIGTERM);
        child_reap(timer->child);
    }
    event_free(timer->due);
    event_free(timer->child_ended);
    g_free(timer);
}
