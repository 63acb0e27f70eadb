#include "runner/sweeper.h"

#include <signal.h>
#include <unistd.h>

#include "loop/loop.h"
#include "runner/child.h"
#include "runner/sweep.h"

/* A cap needs watching more closely than age does, but not with much of the disk's time. */
enum {
    CAP_PAUSE_MS = 10 * 1000,
    PAUSE_PER_BUSY_MS = 20,
};

struct sweeper {
    const struct settings *settings;
    sweeper_spared_fn *spared;
    void *context;
    struct event *due;
    struct event *child_ended;
    pid_t child; /* -1 during a pause */
    int64_t started_ms;
};

static void pause_sweeping(struct sweeper *sweeper)
{
    int64_t pause_ms = sweeper->settings->cleanup_interval_ms;
    int64_t busy_ms = clock_now().steady_ms - sweeper->started_ms;
    if (sweeper->settings->work_dir_max_bytes)
        pause_ms = MIN(pause_ms, MAX(CAP_PAUSE_MS, PAUSE_PER_BUSY_MS * busy_ms));
    sweeper->child = -1;
    alarm_in(sweeper->due, pause_ms);
}

static void on_due(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct sweeper *sweeper = data;
    sweeper->started_ms = clock_now().steady_ms;
    g_auto(GStrv) spared = sweeper->spared(sweeper->context);
    g_autoptr(GError) error = NULL;
    int input = sweep_write_input(sweeper->settings, spared, &error);
    if (input >= 0) {
        sweeper->child = child_spawn_self(SWEEP_LABEL, NULL, input, STDERR_FILENO, &error);
        close(input);
    }
    if (error) {
        g_warning("cannot clean up: %s", error->message);
        pause_sweeping(sweeper);
    }
}

static void on_child_ended(evutil_socket_t number G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                           void *data)
{
    struct sweeper *sweeper = data;
    if (sweeper->child < 0 || !child_has_ended(sweeper->child))
        return;
    child_reap(sweeper->child);
    pause_sweeping(sweeper);
}

struct sweeper *sweeper_new(struct event_base *base, const struct settings *settings,
                            sweeper_spared_fn *spared, void *context)
{
    struct sweeper *sweeper = g_new(struct sweeper, 1);
    *sweeper = (struct sweeper){
        .settings = settings,
        .spared = spared,
        .context = context,
        .due = evtimer_new(base, on_due, sweeper),
        .child_ended = evsignal_new(base, SIGCHLD, on_child_ended, sweeper),
        .child = -1,
    };
    evsignal_add(sweeper->child_ended, NULL);
    alarm_in(sweeper->due, 0);
    return sweeper;
}

void sweeper_free(struct sweeper *sweeper)
{
    if (sweeper->child > 0) {
        kill(sweeper->child, SIGTERM);
        child_reap(sweeper->child);
    }
    event_free(sweeper->due);
    event_free(sweeper->child_ended);
    g_free(sweeper);
}
