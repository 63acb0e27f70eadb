/* runner.c - starts one shepherd for each launch, and passes on its reports. The end of a launch is
 * reported only when its shepherd has exited, so that nothing of it is still running.
 *
 * An adopted shepherd is not our child, so its process id could be reused at any time. We never
 * learn that id, and know the shepherd only by its channel. */
#include "runner/runner.h"

#include <signal.h>
#include <unistd.h>

#include "base/collections.h"
#include "base/error.h"
#include "runner/cgroup.h"
#include "runner/channel.h"
#include "runner/child.h"
#include "runner/descriptors.h"
#include "runner/launch_request.h"
#include "runner/names.h"
#include "runner/process_tree.h"
#include "runner/procfs.h"
#include "runner/scratch.h"

struct runner {
    struct event_base *base;
    const struct settings *settings;
    const Fs__WorkerDescription *worker;
    struct runner_owner owner;
    GQueue launches;
    struct scratch *scratch;
    char *cgroup_subtree; /* NULL if we have none */
    struct event *child_ended;
    struct event *check_due;
};

struct launch {
    struct runner *runner;
    Fs__ProcessId *id;
    pid_t shepherd;      /* -1 unless it is our child */
    int channel;         /* -1 if it could not be opened */
    struct event *watch; /* on the channel */
    uint64_t tree_tag;
    bool uses_scratch;
    bool started;
    bool killed;
    Fs__ProcessStatus *end; /* NULL until it is known */
};

static struct launch *launch_new(struct runner *runner, const Fs__ProcessId *id, uint64_t tree_tag)
{
    struct launch *launch = g_new(struct launch, 1);
    *launch = (struct launch){
        .runner = runner, .id = pb_copy(id), .shepherd = -1, .channel = -1, .tree_tag = tree_tag};
    g_queue_push_tail(&runner->launches, launch);
    return launch;
}

static void launch_free(struct launch *launch)
{
    g_clear_pointer(&launch->watch, event_free);
    if (launch->channel >= 0)
        close(launch->channel);
    pb_free(launch->id);
    pb_free(launch->end);
    g_free(launch);
}

static struct launch *launch_find(const struct runner *runner, const Fs__ProcessId *id)
{
    FOR_EACH (struct launch, launch, &runner->launches) {
        if (process_id_equal(launch->id, id))
            return launch;
    }
    return NULL;
}

/* ---- Reports ---- */

static void check_after(struct runner *runner, int delay_ms)
{
    if (!evtimer_pending(runner->check_due, NULL))
        evtimer_add(runner->check_due, &(struct timeval){.tv_usec = delay_ms * 1000});
}

/* The final status stays in the channel. If we die before we have reported it, the next worker
 * reads it there. */
static void read_channel(struct launch *launch)
{
    struct runner *runner = launch->runner;
    struct channel_packet packet;
    while (!launch->end && channel_peek(launch->channel, &packet)) {
        g_autoptr(Fs__ProcessStatus) status = packet.status;
        if (packet.lock >= 0) {
            scratch_keep_lock(runner->scratch, launch->id->owner, packet.disk, packet.lock);
            runner->owner.on_change(runner->owner.context);
        } else if (status && process_has_ended(status)) {
            launch->end = g_steal_pointer(&status);
            return;
        } else if (status && !launch->started) {
            launch->started = true;
            runner->owner.on_report(runner->owner.context, launch->id, status);
        } else if (status) {
            runner->owner.on_metrics(runner->owner.context, launch->id, status->metrics);
        }
        channel_discard(launch->channel);
    }
}

static void on_channel_event(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct launch *launch = data;
    read_channel(launch);
    if (channel_is_closed(launch->channel))
        check_after(launch->runner, 0);
}

/* The event is edge-triggered, because the final status stays in the channel. */
static void watch_channel(struct launch *launch)
{
    launch->watch = event_new(launch->runner->base, launch->channel, EV_READ | EV_ET | EV_PERSIST,
                              on_channel_event, launch);
    event_add(launch->watch, NULL);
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

static bool shepherd_has_exited(const struct launch *launch)
{
    if (launch->shepherd > 0)
        return child_has_ended(launch->shepherd);
    return launch->channel < 0 || channel_is_closed(launch->channel);
}

static bool remove_cgroup(const struct launch *launch)
{
    const char *subtree = launch->runner->cgroup_subtree;
    g_autofree char *cgroup = subtree ? cgroup_of_job(subtree, launch->tree_tag) : NULL;
    return !cgroup || cgroup_remove(cgroup);
}

/* Returns whether all processes of @launch have ended, and if so sets @launch->end. If the shepherd
 * was killed, this kills the processes that it left behind, and removes their cgroup. */
static bool tree_has_ended(struct launch *launch)
{
    if (!shepherd_has_exited(launch))
        return false;
    read_channel(launch);
    if (launch->end)
        return true;
    if (process_tree_signal(launch->shepherd, launch->tree_tag, SIGKILL) > 0 ||
        !remove_cgroup(launch)) {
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
    FOR_EACH (struct launch, launch, &runner->launches) {
        if (!tree_has_ended(launch))
            continue;
        g_queue_remove(&runner->launches, launch);
        if (launch->shepherd > 0)
            child_reap(launch->shepherd);
        if (launch->uses_scratch)
            scratch_remove_executor(runner->scratch, launch->id->owner);
        if (launch->killed)
            launch->end->state = FS__PROCESS_STATE__PROCESS_KILLED;
        runner->owner.on_report(runner->owner.context, launch->id, launch->end);
        launch_free(launch);
    }
}

/* ---- Orders ---- */

/* Returns a descriptor that holds the shepherd's launch request, or -1. */
static int write_request(struct launch *launch, GBytes *packed_order, const char *master_url,
                         GError **error)
{
    const struct runner *runner = launch->runner;
    g_autoptr(Fs__Message) order = PB_UNPACK(Message, packed_order, error);
    if (!order)
        return -1;
    const Fs__Command *command = order_command(order);
    launch->uses_scratch = !launch->id->driver && command && command_is_jvm(command);

    struct settings settings = *runner->settings;
    settings.master_url = (char *)master_url;
    char *no_dirs[] = {NULL};
    struct launch_request request = {
        .order = order,
        .worker = (Fs__WorkerDescription *)runner->worker,
        .settings = &settings,
        .scratch_dirs = launch->uses_scratch
                            ? scratch_add_executor(runner->scratch, launch->id->owner)
                            : no_dirs,
        .tree_tag = launch->tree_tag,
        .cgroup_subtree = runner->cgroup_subtree ? runner->cgroup_subtree : "",
    };
    return launch_request_write(&request, error);
}

static bool spawn_shepherd(struct launch *launch, int request_fd, GError **error)
{
    int shepherd_end;
    if (!channel_open(&launch->channel, &shepherd_end, error))
        return false;
    watch_channel(launch);

    /* The launch is saved first. Otherwise a crash could make the next worker say that a process
     * never started when it did, and a driver would run twice. */
    const struct runner_owner *owner = &launch->runner->owner;
    owner->on_change(owner->context);

    g_autofree char *label = process_name(launch->id);
    launch->shepherd = child_spawn_self(label, NULL, request_fd, shepherd_end, error);
    close(shepherd_end);
    return launch->shepherd > 0;
}

bool runner_has(const struct runner *runner, const Fs__ProcessId *id)
{
    return launch_find(runner, id) != NULL;
}

void runner_launch(struct runner *runner, const Fs__ProcessId *id, GBytes *order,
                   const char *master_url)
{
    if (runner_has(runner, id))
        return;
    struct launch *launch = launch_new(runner, id, process_tree_new_tag());
    g_autoptr(GError) error = NULL;
    int request_fd = write_request(launch, order, master_url, &error);
    if (request_fd < 0 || !spawn_shepherd(launch, request_fd, &error)) {
        launch->end = pb_copy(PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_FAILED,
                                 .message = error->message));
        check_after(runner, 0);
    }
    if (request_fd >= 0)
        close(request_fd);
}

void runner_kill(struct runner *runner, const Fs__ProcessId *id)
{
    struct launch *launch = launch_find(runner, id);
    if (!launch)
        return;
    launch->killed = true;
    channel_request_kill(launch->channel);
}

void runner_cleanup_app(struct runner *runner, const char *app_id)
{
    scratch_app_finished(runner->scratch, app_id);
}

/* ---- The handover ---- */

Fs__SavedRunner *runner_save(const struct runner *runner, GArray *descriptors)
{
    g_autoptr(GPtrArray) launches = g_ptr_array_new_with_free_func(pb_free);
    FOR_EACH (struct launch, launch, &runner->launches) {
        if (launch->channel < 0)
            continue;
        Fs__SavedLaunch *saved =
            PB(SavedLaunch, .id = launch->id, .tree_tag = launch->tree_tag,
               .channel = descriptors_add(descriptors, launch->channel),
               .uses_scratch = launch->uses_scratch, .started = launch->started);
        g_ptr_array_add(launches, pb_copy(saved));
    }
    g_autoptr(Fs__SavedScratch) scratch = scratch_save(runner->scratch, descriptors);
    return pb_copy(PB(SavedRunner, PB_ARRAY(launches, launches), .scratch = scratch));
}

static void adopt_launch(struct runner *runner, const Fs__SavedLaunch *saved, GArray *descriptors)
{
    int channel = descriptors_steal(descriptors, saved->channel);
    if (!saved->started && channel_is_closed(channel) && channel_is_empty(channel)) {
        close(channel); /* the process never started, so it can be launched again */
        return;
    }
    struct launch *launch = launch_new(runner, saved->id, saved->tree_tag);
    launch->channel = channel;
    launch->started = saved->started;
    launch->uses_scratch = saved->uses_scratch;
    if (launch->uses_scratch)
        scratch_add_executor(runner->scratch, launch->id->owner);
    watch_channel(launch);
}

void runner_adopt(struct runner *runner, const Fs__SavedRunner *saved, GArray *descriptors)
{
    scratch_adopt(runner->scratch, saved->scratch, descriptors);
    for (size_t i = 0; i < saved->n_launches; i++)
        adopt_launch(runner, saved->launches[i], descriptors);
    for (size_t i = 0; i < saved->scratch->n_apps; i++) {
        if (saved->scratch->apps[i]->finished)
            scratch_app_finished(runner->scratch, saved->scratch->apps[i]->id);
    }
}

/* ---- Life cycle ---- */

static char *claim_cgroup_subtree(void)
{
    g_autoptr(GError) error = NULL;
    char *subtree = cgroup_claim_subtree(&error);
    if (subtree)
        g_info("limits on memory, CPU and processes are enforced by cgroups under %s", subtree);
    else
        g_info("limits on memory are enforced by each process's shepherd, and not by cgroups: %s",
               error->message);
    return subtree;
}

struct runner *runner_new(struct event_base *base, const struct settings *settings,
                          const Fs__WorkerDescription *worker, struct runner_owner owner,
                          GError **error)
{
    const char *work_dir = settings->work_dir;
    if (g_mkdir_with_parents(work_dir, 0777) != 0 || access(work_dir, W_OK | X_OK) != 0) {
        fail_with_errno(error, "cannot use the work folder %s", work_dir);
        return NULL;
    }
    if (settings->enforce_limits && !procfs_lists_children()) {
        fail_with(error,
                  "spark.firesteel.worker.enforceLimits needs a kernel with CONFIG_PROC_CHILDREN");
        return NULL;
    }
    struct runner *runner = g_new(struct runner, 1);
    *runner = (struct runner){
        .base = base,
        .settings = settings,
        .worker = worker,
        .owner = owner,
        .scratch = scratch_new(base, settings->local_dirs),
        .cgroup_subtree = settings->enforce_limits ? claim_cgroup_subtree() : NULL,
        .child_ended = evsignal_new(base, SIGCHLD, report_ended_launches, runner),
        .check_due = evtimer_new(base, report_ended_launches, runner),
    };
    evsignal_add(runner->child_ended, NULL);
    return runner;
}

static void release(struct runner *runner, bool delete_folders)
{
    g_queue_clear_full(&runner->launches, (GDestroyNotify)launch_free);
    scratch_free(runner->scratch, delete_folders);
    event_free(runner->child_ended);
    event_free(runner->check_due);
    g_free(runner->cgroup_subtree);
    g_free(runner);
}

void runner_leave(struct runner *runner)
{
    release(runner, false);
}

void runner_free(struct runner *runner)
{
    FOR_EACH (struct launch, launch, &runner->launches)
        channel_request_kill(launch->channel);
    FOR_EACH (struct launch, launch, &runner->launches) {
        if (launch->shepherd > 0)
            child_reap(launch->shepherd);
        else if (launch->channel >= 0)
            channel_await_close(launch->channel);
    }
    release(runner, true);
}
