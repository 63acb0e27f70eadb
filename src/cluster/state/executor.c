#include "cluster/state/executor.h"

#include "cluster/state/abridge.h"
#include "cluster/state/commit.h"
#include "cluster/state/ended_executors.h"
#include "cluster/state/events.h"
#include "cluster/state/history.h"
#include "proto/excerpt.h"

enum {
    /* An executor that ends sooner than this may never have worked. */
    YOUNG_MS = 30 * 1000,
    FIRST_BACKOFF_MS = 100,
    LONGEST_BACKOFF_MS = 5000,

    /* This keeps an app's record well within the size of a znode. */
    MAX_UNACKNOWLEDGED_ENDS = 512,

    /* Of one app's past executors. More would crowd the executors themselves out of the store. */
    MAX_EXCERPTS = 10,
};

enum charge executor_charge(const struct booking *booking)
{
    if (booking_is_preempted(booking))
        return CHARGE_PREEMPTED;
    return executor_is_decommissioned(booking) ? CHARGE_DRAINED : CHARGE_KEPT;
}

static void set_counted(struct booking *booking, bool counted, enum charge charge)
{
    struct app *app = booking->app;
    job_set_charge(&app->job, booking, charge);
    int sign = counted - booking->counted;
    booking->counted = counted;
    app_demand(app, booking->process->profile_id)->executors += sign;
    app->cores += sign * (int64_t)booking->process->allocation->cores;
    app_update_waiting(app);
}

/* A decommissioned executor no longer counts towards its app's target, so that a replacement can
 * start while it winds down. One that runs to completion still counts, because a replacement would
 * do its work a second time. */
static void set_decommissioned(struct booking *booking)
{
    booking->process->status->state = FS__PROCESS_STATE__PROCESS_DECOMMISSIONED;
    set_counted(booking, booking->app->record->description->run_to_completion,
                executor_charge(booking));
}

bool executor_is_decommissioned(const struct booking *booking)
{
    return booking->process->status->state == FS__PROCESS_STATE__PROCESS_DECOMMISSIONED;
}

static void *number_of(const struct booking *booking)
{
    return GUINT_TO_POINTER(booking->process->id->number);
}

struct booking *executor_find(struct app *app, uint32_t number)
{
    if (!app->executors_by_number) {
        app->executors_by_number = g_hash_table_new(NULL, NULL);
        FOR_EACH (struct booking, booking, &app->executors)
            g_hash_table_insert(app->executors_by_number, number_of(booking), booking);
    }
    return g_hash_table_lookup(app->executors_by_number, GUINT_TO_POINTER(number));
}

void executor_add(struct app *app, struct booking *booking)
{
    booking->app = app;
    queue_append(&app->executors, &booking->app_node, booking);
    if (app->executors_by_number)
        g_hash_table_insert(app->executors_by_number, number_of(booking), booking);
    app_add_worker(app, booking->worker);
    set_counted(booking, true, executor_charge(booking));
    if (booking->worker->decommissioned)
        set_decommissioned(booking);
}

static void drop_old_excerpts(const struct app *app)
{
    unsigned excerpts = 0;
    for (const GList *at = app->past_executors.tail; at; at = at->prev) {
        Fs__Process *process = ((Fs__Placement *)at->data)->process;
        if (*process->status->log_excerpt && ++excerpts > MAX_EXCERPTS)
            process_set_excerpt(process, PB(ProcessStatus));
    }
}

void executor_detach(struct booking *booking)
{
    set_counted(booking, false, CHARGE_NONE);
    timer_cancel(&booking->next_warning);
    struct app *app = g_steal_pointer(&booking->app);
    g_queue_unlink(&app->executors, &booking->app_node);
    app_update_totals(app);
    if (app->executors_by_number)
        index_remove(app->executors_by_number, number_of(booking), booking);
}

static void executor_remove(struct booking *booking, const Fs__ProcessStatus *end)
{
    struct app *app = booking->app;
    executor_detach(booking);

    /* The worker's record was the only proof that this executor's id is used. It is about to lose
     * the executor, so the app's record must now hold the next id. */
    app_mark_dirty(app);
    worker_mark_dirty(booking->worker);

    g_queue_push_tail(&app->past_executors, booking_placement(booking, end));
    if (app->past_executors.length > MAX_PAST_EXECUTORS)
        pb_free(g_queue_pop_head(&app->past_executors));
    if (end->log_excerpt && *end->log_excerpt)
        drop_old_excerpts(app);
}

static gboolean is_end_of(const void *end, const void *id)
{
    return ((const Fs__ExecutorEnd *)end)->id == *(const uint32_t *)id;
}

bool executor_is_restorable(const struct cluster *cluster, const Fs__Process *process)
{
    const struct app *app = app_find(cluster, process->id->owner);
    return app && app_demand(app, process->profile_id) &&
           !g_ptr_array_find_with_equal_func(app->unacknowledged, &process->id->number, is_end_of,
                                             NULL);
}

void executor_restore(struct booking *booking)
{
    const struct cluster *cluster = booking->worker->peer.cluster;
    const Fs__Process *process = booking->process;
    struct app *app = app_find(cluster, process->id->owner);
    if (app)
        app->next_executor_id = MAX(app->next_executor_id, process->id->number + 1);
    if (app && executor_is_restorable(cluster, process))
        executor_add(app, booking);
}

/* ---- What the app is told ---- */

void executor_send_added(const struct booking *booking)
{
    const Fs__Process *process = booking->process;
    app_send(booking->app,
             PB(ExecutorAdded, .id = process->id->number,
                .worker_id = booking->worker->description->id,
                .worker_address = booking->worker->address,
                .worker_web_ui_url = booking->worker->description->web_ui_url,
                .cores = process->allocation->cores, .memory_mb = process->allocation->memory_mb));
}

static void send_status(const struct booking *booking)
{
    const Fs__Process *process = booking->process;
    Fs__ExecutorUpdated *update = PB(ExecutorUpdated, .id = process->id->number,
                                     .status = PB(ProcessStatus, .state = process->status->state));
    if (booking->worker->decommissioned) {
        update->status->message = "worker decommissioned";
        update->worker_host = booking->worker->description->endpoint->host;
    } else if (booking->taken_because) {
        /* With a host, Spark would take all the shuffle output there for lost. */
        update->status->message = booking->taken_because;
    }
    const struct peer *app = &booking->app->peer;
    bool has_started = process->status->state == FS__PROCESS_STATE__PROCESS_RUNNING;
    (has_started ? send_in_order : send_after_commit)(app->cluster, app->link, update);
}

static void send_end(const struct app *app, const Fs__ExecutorEnd *end, uint32_t completed)
{
    app_send(app, PB(ExecutorUpdated, .id = end->id, .status = end->status,
                     .worker_host = end->worker_host, .completed_executors = completed));
}

/* A Spark driver acknowledges no ends, so they are dropped once they have been sent. But each must
 * reach the app's record first: if a leader stores that and not the worker's record, the end is all
 * that stops the next leader from restoring the executor, and counting its failure again. */
static void drop_sent_ends(struct app *app)
{
    if (!record_is_dirty(app->peer.cluster, FOLDER_APP_STATES, app->record->id))
        g_ptr_array_set_size(app->unacknowledged, 0);
}

/* Sends the end, and keeps it until the app is sure to have it. */
static void report_end(const struct booking *booking, const Fs__ProcessStatus *status)
{
    struct app *app = booking->app;
    const struct worker *worker = booking->worker;
    Fs__ExecutorEnd *end =
        PB(ExecutorEnd, .id = booking->process->id->number, .status = (Fs__ProcessStatus *)status,
           .worker_host = worker->dead ? worker->description->endpoint->host : NULL);
    send_end(app, end, app->completed_executors);
    if (peer_is_spark(&app->peer) && app->peer.link != NO_LINK)
        drop_sent_ends(app);
    if (app->unacknowledged->len == MAX_UNACKNOWLEDGED_ENDS)
        g_ptr_array_remove_index(app->unacknowledged, 0);

    /* The app's record holds hundreds of these, and has no room for their logs. */
    Fs__ProcessStatus brief = *status;
    brief.log_excerpt = brief.log_name = NULL;
    end->status = &brief;
    g_ptr_array_add(app->unacknowledged, pb_copy(end));
}

void executor_on_end_acknowledged(struct app *app, uint32_t id)
{
    /* This is not worth a commit. If a failover loses it, the app hears of the end once more. */
    unsigned index;
    if (g_ptr_array_find_with_equal_func(app->unacknowledged, &id, is_end_of, &index))
        g_ptr_array_remove_index(app->unacknowledged, index);
}

/* Each end is sent with the count of completed executors as it was at that end. If each carried the
 * present total, an app that exits on reaching its target would miss the later ends. */
static void resend_ends(const struct app *app)
{
    uint32_t to_follow = 0;
    FOR_EACH_VALUE (Fs__ExecutorEnd, end, app->unacknowledged)
        to_follow += process_has_succeeded(end->status);
    FOR_EACH_VALUE (Fs__ExecutorEnd, end, app->unacknowledged) {
        to_follow -= process_has_succeeded(end->status);
        send_end(app, end, app->completed_executors - MIN(to_follow, app->completed_executors));
    }
}

void resend_executor_updates(struct app *app)
{
    resend_ends(app);

    /* A Spark driver's executors register with it directly, so the only other news that it needs
     * from us is a decommissioning. */
    bool native = !peer_is_spark(&app->peer);
    if (!native)
        drop_sent_ends(app);
    FOR_EACH (struct booking, booking, &app->executors) {
        bool started = booking->process->status->state != FS__PROCESS_STATE__PROCESS_LAUNCHING;
        if (native)
            executor_send_added(booking);
        if (native ? started : executor_is_decommissioned(booking))
            send_status(booking);
    }
}

/* ---- Ends ---- */

static void end_backoff(void *app)
{
    app_update_waiting(app);
}

static bool ended_young(const struct booking *booking, const Fs__ProcessStatus *status)
{
    int64_t now_ms = booking->app->peer.cluster->now.steady_ms;
    return (status->ran_ms ? status->ran_ms : now_ms - booking->started_ms) < YOUNG_MS;
}

bool executor_failed_young(const struct booking *booking, const Fs__ProcessStatus *status)
{
    bool by_itself = status->state == FS__PROCESS_STATE__PROCESS_FAILED ||
                     status->state == FS__PROCESS_STATE__PROCESS_EXITED;
    return by_itself && booking->counted && !process_has_succeeded(status) &&
           ended_young(booking, status);
}

/* An app whose executors end soon after their launch waits longer and longer for new ones. The app
 * fails when spark.deploy.maxExecutorRetries of them have failed in a row and none is left. */
static void count_end(const struct booking *booking, const Fs__ProcessStatus *status)
{
    struct app *app = booking->app;
    struct cluster *cluster = app->peer.cluster;
    if (status->state == FS__PROCESS_STATE__PROCESS_LOST || !booking->counted)
        return;

    bool completed = app->record->description->run_to_completion &&
                     booking->process->profile_id == 0 && process_has_succeeded(status);
    app->completed_executors += completed;
    if (completed || !ended_young(booking, status)) {
        app->failures = app->backoffs = 0;
        return;
    }

    app->failures = process_has_succeeded(status) ? 0 : app->failures + 1;
    int64_t limit = cluster->settings->max_executor_retries;
    bool is_last = app->executors.length == 1;
    if (limit >= 0 && app->failures >= MAX(limit, 1) && is_last) {
        app->failed = true;
        g_queue_push_tail(&cluster->failed_apps, app);
        return;
    }

    /* Executors that end during one back-off restart it, but do not make it longer. */
    app->backoffs += !timer_is_set(&app->backoff);
    cluster_after(cluster,
                  backoff_ms(MAX(app->backoffs, 1) - 1, FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS),
                  &app->backoff, end_backoff, app);
}

void executor_on_status(struct booking *booking, const Fs__ProcessStatus *status)
{
    const Fs__Process *process = booking->process;
    if (!process_has_ended(status)) {
        if (process->status->state != status->state && !executor_is_decommissioned(booking)) {
            process->status->state = status->state;
            send_status(booking);
        }
        return;
    }

    /* LOST is neither a failure nor a success of the app. An executor is stored as decommissioned
     * before it is taken, so this holds whichever leader ordered the kill. */
    char *why = booking->taken_because ? booking->taken_because : status->message;
    const Fs__ProcessStatus *taken =
        PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_LOST, .message = why);
    if (executor_is_decommissioned(booking) && status->state == FS__PROCESS_STATE__PROCESS_KILLED)
        status = taken;

    g_autoptr(Fs__ProcessStatus) end = status_abridge(status);
    count_end(booking, status);
    report_end(booking, end);
    if (status == taken && process->kill_requested)
        end->state = FS__PROCESS_STATE__PROCESS_KILLED; /* for all but the app */
    g_autofree char *name = executor_name(process->id);
    log_event(booking->app->peer.cluster, EVENT_EXECUTOR_ENDED, name, "executor %s is %s: %s", name,
              PB_STATE_NAME(process_state, end->state), end->message);
    ended_executors_mark_dirty(booking->app);
    executor_remove(booking, end);
}

void executor_on_decommissioned(struct booking *booking)
{
    set_decommissioned(booking);
    send_status(booking);
}

static void warn_then_kill(void *owner);

/* A warning that waits for a slow commit would otherwise leave together with the kill. */
static void await_warning(void *owner)
{
    struct booking *booking = owner;
    struct cluster *cluster = booking->app->peer.cluster;
    bool has_left = cluster->commit->successes >= booking->warned_by;
    cluster_after(cluster, NOTICE_MS / 2, &booking->next_warning,
                  has_left ? warn_then_kill : await_warning, booking);
}

/* Repeats until the executor has ended. The warning is sent each time, because Spark ignores one
 * about an executor that is still starting. */
static void warn_then_kill(void *owner)
{
    struct booking *booking = owner;
    const struct peer *app = &booking->app->peer;
    send_status(booking);
    if (app->link != NO_LINK && app->link == booking->warned_on)
        worker_send_kill(booking->worker, booking->process->id);
    booking->warned_on = app->link;
    booking->warned_by = app->link != NO_LINK ? next_commit(app->cluster) : 0;
    cluster_after(app->cluster, NOTICE_MS / 2, &booking->next_warning, await_warning, booking);
}

void take_executor(struct booking *booking, int64_t grace_ms, const char *why)
{
    if (booking->process->kill_requested)
        return;
    g_free(booking->taken_because);
    booking->taken_because = g_strdup(why);
    booking->warned_on = NO_LINK;
    if (!executor_is_decommissioned(booking)) {
        executor_on_decommissioned(booking);
        worker_mark_dirty(booking->worker);
    }
    cluster_after(booking->app->peer.cluster, grace_ms, &booking->next_warning, warn_then_kill,
                  booking);
}

void kill_executor_for_operator(struct booking *booking, const char *why)
{
    take_executor(booking, 0, *why ? why : "an operator killed it");
    booking_mark_killed(booking, why);
    worker_mark_dirty(booking->worker);
}

void remove_executors(struct app *app, const Fs__ProcessStatus *end)
{
    g_clear_pointer(&app->executors_by_number, g_hash_table_unref);
    queue_begin_changes(app->job.queue);
    FOR_EACH (struct booking, booking, &app->executors) {
        if (app->executors.length <= MAX_PAST_EXECUTORS) {
            executor_remove(booking, end);
            continue;
        }
        job_set_charge(&app->job, booking, CHARGE_NONE);
        timer_cancel(&booking->next_warning);
        g_queue_unlink(&app->executors, &booking->app_node);
        booking->app = NULL;
        booking->counted = false;
    }
    queue_end_changes(app->job.queue);
}

static void update_if_same(Fs__Process *process, const Fs__ProcessId *id,
                           const Fs__ProcessMetrics *metrics)
{
    if (process->id->number == id->number)
        metrics_update(process->status->metrics, metrics);
}

void executor_on_final_metrics(struct cluster *cluster, const Fs__ProcessId *id,
                               const Fs__ProcessMetrics *metrics)
{
    struct app *app = app_find(cluster, id->owner);
    if (app) {
        FOR_EACH (Fs__Placement, placement, &app->past_executors)
            update_if_same(placement->process, id, metrics);
        ended_executors_mark_dirty(app);
    }
    const Fs__AppSummary *ended = history_app(history_find(cluster, id->owner));
    for (size_t i = 0; ended && i < ended->n_executors; i++)
        update_if_same(ended->executors[i]->process, id, metrics);
}

void kill_executor_on_request(struct booking *booking)
{
    const struct peer *app = &booking->app->peer;
    Fs__ProcessStatus *end = PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_KILLED,
                                .message = "killed at the app's request");
    g_autofree char *name = executor_name(booking->process->id);
    log_event(app->cluster, EVENT_EXECUTOR_ENDED, name, "killing executor %s at its app's request",
              name);

    /* A Spark driver is not told, because it would count the executor's tasks as failed. */
    if (!peer_is_spark(app))
        report_end(booking, end);
    ended_executors_mark_dirty(booking->app);
    executor_remove(booking, end);
    worker_send_kill(booking->worker, booking->process->id);
}
