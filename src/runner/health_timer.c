#include "runner/health_timer.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loop/loop.h"
#include "runner/child.h"
#include "runner/memfd.h"

enum {
    INTERVAL_MS = 10 * 1000,
    INTERVAL_WITH_PROBLEM_MS = 3000,
    TIMEOUT_MS = 30 * 1000,
    MAX_FINDING_SIZE = 16 * 1000,
};

struct health_timer {
    const struct settings *settings;
    health_fn *on_finding;
    void *context;
    struct event *due; /* the next check or, while one runs, its timeout */
    struct event *child_ended;
    pid_t child; /* -1 between checks */
    int output;  /* the child's stdout */
    bool hastened;
};

static void report(struct health_timer *timer, const Fs__WorkerDescription *found)
{
    int pause_ms = found && *found->problem ? INTERVAL_WITH_PROBLEM_MS : INTERVAL_MS;
    if (timer->child < 0)
        alarm_in(timer->due, timer->hastened ? 0 : pause_ms);
    if (found)
        timer->on_finding(timer->context, found);
}

static Fs__WorkerDescription *read_finding(const struct health_timer *timer)
{
    char bytes[MAX_FINDING_SIZE];
    ssize_t size = pread(timer->output, bytes, sizeof bytes, 0);
    g_autoptr(GBytes) packed = size >= 0 ? g_bytes_new(bytes, size) : NULL;
    return packed ? PB_UNPACK(WorkerDescription, packed, NULL) : NULL;
}

static bool start_child(struct health_timer *timer, GError **error)
{
    int input = memfd_from_variant(settings_pack(timer->settings), error);
    if (input < 0)
        return false;
    timer->output = memfd_from_bytes("", 0, error);
    if (timer->output >= 0)
        timer->child = child_spawn_self(HEALTH_LABEL, NULL, input, timer->output, error);
    if (timer->output >= 0 && timer->child < 0)
        close(timer->output);
    close(input);
    return timer->child > 0;
}

/* A child that hangs is left to finish, and so tells us when the disk is back. */
static void on_due(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct health_timer *timer = data;
    if (timer->child > 0) {
        g_autoptr(Fs__WorkerDescription) so_far = read_finding(timer);
        report(timer, so_far && *so_far->problem ? so_far : NULL);
        return;
    }
    timer->hastened = false;
    g_autoptr(GError) error = NULL;
    if (start_child(timer, &error)) {
        alarm_in(timer->due, TIMEOUT_MS);
        return;
    }
    g_autofree char *problem = g_utf8_make_valid(error->message, -1);
    report(timer, PB(WorkerDescription, .problem = problem, .launches_nothing = true,
                     .lacks_spark = true));
}

static void on_child_ended(evutil_socket_t number G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                           void *data)
{
    struct health_timer *timer = data;
    int status;
    if (timer->child < 0 || waitpid(timer->child, &status, WNOHANG) != timer->child)
        return;
    g_autoptr(Fs__WorkerDescription) found = status == 0 ? read_finding(timer) : NULL;
    close(timer->output);
    timer->child = -1;
    report(timer, found);
}

struct health_timer *health_timer_new(struct event_base *base, const struct settings *settings,
                                      health_fn *on_finding, void *context)
{
    struct health_timer *timer = g_new(struct health_timer, 1);
    *timer = (struct health_timer){
        .settings = settings,
        .on_finding = on_finding,
        .context = context,
        .due = evtimer_new(base, on_due, timer),
        .child_ended = evsignal_new(base, SIGCHLD, on_child_ended, timer),
        .child = -1,
    };
    evsignal_add(timer->child_ended, NULL);
    alarm_in(timer->due, INTERVAL_WITH_PROBLEM_MS);
    return timer;
}

void health_timer_hasten(struct health_timer *timer)
{
    timer->hastened = true;
    if (timer->child < 0)
        alarm_in(timer->due, 0);
}

/* We do not wait for the child, which may be stuck on a disk. */
void health_timer_free(struct health_timer *timer)
{
    if (timer->child > 0) {
        kill(timer->child, SIGKILL);
        close(timer->output);
    }
    event_free(timer->due);
    event_free(timer->child_ended);
    g_free(timer);
}
