/* runner.c - starts one shepherd for each launch, and passes on its reports. The end of a launch is
 * reported only when its shepherd has exited, so that nothing of it is still running. */
#include "runner/runner.h"

#include <signal.h>
#include <unistd.h>

#include "base/collections.h"
#include "base/error.h"
#include "runner/channel.h"
#include "runner/child.h"
#include "runner/launch_request.h"
#include "runner/names.h"
#include "runner/process_tree.h"
#include "runner/scratch.h"

struct runner {
    struct event_base *base;
    const struct settings *settings;
    const Fs__WorkerDescription *worker;
    runner_report_fn *report;
    void *context;
    GQueue launches;
    struct scratch *scratch;
    struct event *child_ended;
    struct event *check_due;
};

struct launch {
    struct runner *runner;
    Fs__ProcessId *id;
    pid_t shepherd;        /* -1 if it could not be started */
    struct event *channel; /* owns its descriptor; may be NULL without a shepherd */
    uint64_t tree_tag;
    bool uses_scratch;
    bool started;
    bool killed;
    Fs__ProcessStatus *end; /* NULL until it is known */
};

static void launch_free(struct launch *launch)
{
    if (launch->shepherd > 0)
        child_reap(launch->shepherd);
    if (launch->channel) {
        int fd = event_get_fd(launch->channel);
        event_free(launch->channel);
        close(fd);
    }
    if (launch->uses_scratch)
        scratch_remove_executor(launch->runner->scratch, launch->id->owner);
    pb_free(launch->id);
    pb_free(launch->end);
    g_free(launch);
}

static void check_after(struct runner *runner, int delay_ms)
{
    if (!evtimer_pending(runner->check_due, NULL))
        evtimer_add(runner->check_due, &(struct timeval){.tv_usec = delay_ms * 1000});
}

/* Returns whether there was anything to read. */
static bool read_channel(struct launch *launch)
{
    struct runner *runner = launch->runner;
    bool any = false;
    struct channel_packet packet;
    while (!launch->end && channel_receive(event_get_fd(launch->channel), &packet)) {
        any = true;
        g_autoptr(Fs__ProcessStatus) status = packet.status;
        if (packet.lock >= 0) {
            scratch_keep_lock(runner->scratch, packet.disk, packet.lock);
        } else if (status && process_has_ended(status)) {
            launch->end = g_steal_pointer(&status);
        } else if (status) {
            launch->started = true;
            runner->report(runner->context, launch->id, status);
        }
    }
    return any;
}

/* The channel is watched only until RUNNING arrives. The final status is read when the shepherd has
 * exited. */
static void on_channel_readable(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                                void *data)
{
    struct launch *launch = data;
    if (read_channel(launch) && !launch->started)
        event_add(launch->channel, NULL);
}

/* The final status of a launch whose shepherd died before it could send one. */
static Fs__ProcessStatus *end_without_shepherd(const struct launch *launch)
{
    if (launch->started)
        return pb_copy(PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_EXITED,
                          .exit_code_known = true, .exit_code = 128 + SIGKILL,
                          .message = "Command was killed because its shepherd process died"));
    return pb_copy(PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_FAILED,
                      .message = launch->killed ? "Command was killed before it started"
                                                : "the command's shepherd process died"));
}

/* Returns whether all processes of @launch have ended, and if so sets @launch->end. If the shepherd
 * was killed, this kills the processes that it left behind. */
static bool tree_has_ended(struct launch *launch)
{
    if (launch->shepherd < 0)
        return true;
    if (!child_has_ended(launch->shepherd))
        return false;
    read_channel(launch);
    if (launch->end)
        return true;
    if (process_tree_signal(launch->shepherd, launch->tree_tag, SIGKILL) > 0) {
        check_after(launch->runner, KILL_AGAIN_MS);
        return false;
    }
    launch->end = end_without_shepherd(launch);
    return true;
}

static void report_ended_launches(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                                  void *data)
{
    struct runner *runner = data;
    GQueue ended = G_QUEUE_INIT;
    FOR_EACH (struct launch, launch, &runner->launches) {
        if (tree_has_ended(launch)) {
            g_queue_remove(&runner->launches, launch);
            g_queue_push_tail(&ended, launch);
        }
    }
    for (struct launch *launch; (launch = g_queue_pop_head(&ended));) {
        if (launch->killed)
            launch->end->state = FS__PROCESS_STATE__PROCESS_KILLED;
        runner->report(runner->context, launch->id, launch->end);
        launch_free(launch);
    }
}

struct runner *runner_new(struct event_base *base, const struct settings *settings,
                          const Fs__WorkerDescription *worker, runner_report_fn *report,
                          void *context, GError **error)
{
    const char *work_dir = settings->work_dir;
    if (g_mkdir_with_parents(work_dir, 0777) != 0 || access(work_dir, W_OK | X_OK) != 0) {
        fail_with_errno(error, "cannot use the work folder %s", work_dir);
        return NULL;
    }
    struct runner *runner = g_new(struct runner, 1);
    *runner = (struct runner){
        .base = base,
        .settings = settings,
        .worker = worker,
        .report = report,
        .context = context,
        .scratch = scratch_new(base, settings->local_dirs),
        .child_ended = evsignal_new(base, SIGCHLD, report_ended_launches, runner),
        .check_due = evtimer_new(base, report_ended_launches, runner),
    };
    evsignal_add(runner->child_ended, NULL);
    return runner;
}

static void launch_kill(struct launch *launch)
{
    launch->killed = true;
    if (launch->shepherd > 0)
        kill(launch->shepherd, SIGTERM);
}

void runner_free(struct runner *runner)
{
    FOR_EACH (struct launch, launch, &runner->launches)
        launch_kill(launch);
    g_queue_clear_full(&runner->launches, (GDestroyNotify)launch_free);
    scratch_free(runner->scratch);
    event_free(runner->child_ended);
    event_free(runner->check_due);
    g_free(runner);
}

/* Returns a descriptor that holds the shepherd's launch request, or -1. */
static int write_request(struct launch *launch, GBytes *packed_order, GError **error)
{
    const struct runner *runner = launch->runner;
    g_autoptr(Fs__Message) order = PB_UNPACK(Message, packed_order, error);
    if (!order)
        return -1;
    const Fs__Command *command = order_command(order);
    launch->uses_scratch = !launch->id->driver && command && command_is_jvm(command);

    char *no_dirs[] = {NULL};
    struct launch_request request = {
        .order = order,
        .worker = (Fs__WorkerDescription *)runner->worker,
        .settings = (struct settings *)runner->settings,
        .scratch_dirs = launch->uses_scratch
                            ? scratch_add_executor(runner->scratch, launch->id->owner)
                            : no_dirs,
        .tree_tag = launch->tree_tag,
    };
    return launch_request_write(&request, error);
}

static bool spawn_shepherd(struct launch *launch, int request_fd, GError **error)
{
    int worker_end;
    int shepherd_end;
    if (!channel_open(&worker_end, &shepherd_end, error))
        return false;
    launch->channel =
        event_new(launch->runner->base, worker_end, EV_READ, on_channel_readable, launch);

    g_autofree char *label = process_name(launch->id);
    launch->shepherd = child_spawn_self(label, NULL, request_fd, shepherd_end, error);
    close(shepherd_end);
    return launch->shepherd > 0;
}

void runner_launch(struct runner *runner, const Fs__ProcessId *id, GBytes *order)
{
    struct launch *launch = g_new(struct launch, 1);
    *launch = (struct launch){
        .runner = runner, .id = pb_copy(id), .shepherd = -1, .tree_tag = process_tree_new_tag()};
    g_queue_push_tail(&runner->launches, launch);

    g_autoptr(GError) error = NULL;
    int request_fd = write_request(launch, order, &error);
    if (request_fd >= 0 && spawn_shepherd(launch, request_fd, &error)) {
        event_add(launch->channel, NULL);
    } else {
        launch->end = pb_copy(PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_FAILED,
                                 .message = error->message));
        check_after(runner, 0);
    }
    if (request_fd >= 0)
        close(request_fd);
}

void runner_kill(struct runner *runner, const Fs__ProcessId *id)
{
    FOR_EACH (struct launch, launch, &runner->launches) {
        if (process_id_equal(launch->id, id))
            launch_kill(launch);
    }
}

void runner_cleanup_app(struct runner *runner, const char *app_id)
{
    scratch_app_finished(runner->scratch, app_id);
}
