#include "cluster/state/executor.h"

#include "cluster/persistence/validate.h"

enum {
    /* An executor that ends sooner than this may never have worked. */
    YOUNG_MS = 60 * 1000,
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 5000,
    /* Keeps an app's state well within the size of a znode. */
    MAX_UNHEARD_ENDS = 512,
    MAX_PAST_EXECUTORS = 100,
};

static void set_counted(struct booking *booking, bool counted)
{
    struct app *app = booking->app;
    int sign = counted - booking->counted;
    booking->counted = counted;
    app_demand(app, booking->process->profile_id)->executors += sign;
    app->cores += sign * (int64_t)booking->process->allocation->cores;
    app_update_want(app);
}

/* Its successor may start while it winds down, unless that would do its work twice. */
static void retire(struct booking *booking)
{
    booking->process->status->state = FS__PROCESS_STATE__PROCESS_DECOMMISSIONED;
    set_counted(booking, booking->app->record->description->run_to_completion);
}

static void attach(struct booking *booking, struct app *app)
{
    booking->app = app;
    queue_append(&app->executors, &booking->app_node, booking);
    app_meet_worker(app, booking->worker);
    set_counted(booking, true);
    if (booking->worker->decommissioned)
        retire(booking);
}

static void detach(struct booking *booking, const Fs__ProcessStatus *end)
{
    set_counted(booking, false);
    struct app *app = g_steal_pointer(&booking->app);
    g_queue_unlink(&app->executors, &booking->app_node);
    /* Until now the worker's record has shown that this id is used. */
    mark_dirty(app->peer.cluster, FOLDER_APP_STATES, app->record->id);
    mark_dirty(app->peer.cluster, FOLDER_WORKERS, booking->worker->description->id);
    g_queue_push_tail(&app->past_executors, booking_placement(booking, end));
    if (app->past_executors.length > MAX_PAST_EXECUTORS)
        pb_free(g_queue_pop_head(&app->past_executors));
}

static void tell_app(const struct app *app, const void *body)
{
    send_after_commit(app->peer.cluster, app->peer.link, body);
}

static void tell_added(const struct booking *booking)
{
    const Fs__Process *process = booking->process;
    tell_app(booking->app,
             PB(ExecutorAdded, .id = process->id->number,
                .worker_id = booking->worker->description->id,
                .worker_address = booking->worker->address,
                .worker_web_ui_url = booking->worker->description->web_ui_url,
                .cores = process->allocation->cores, .memory_mb = process->allocation->memory_mb));
}

static void tell_status(const struct booking *booking)
{
    const Fs__Process *process = booking->process;
    Fs__ExecutorUpdated *update = PB(ExecutorUpdated, .id = process->id->number,
                                     .status = PB(ProcessStatus, .state = process->status->state));
    if (booking->worker->decommissioned) {
        update->status->message = "worker decommissioned";
        update->worker_host = booking->worker->description->endpoint->host;
    }
    tell_app(booking->app, update);
}

static void tell_end(const struct app *app, const Fs__ExecutorEnd *end, uint32_t completed)
{
    tell_app(app, PB(ExecutorUpdated, .id = end->id, .status = end->status,
                     .worker_host = end->worker_host, .completed_executors = completed));
}

static char *executor_name(const Fs__ProcessId *id)
{
    return g_strdup_printf("%s/%u", id->owner, id->number);
}

/* The worker's record will show that the id is used, if that record can be written. */
static uint32_t take_executor_id(struct app *app, const struct worker *worker)
{
    struct cluster *cluster = app->peer.cluster;
    if (record_is_unreadable(cluster, FOLDER_WORKERS, worker->description->id))
        mark_dirty(cluster, FOLDER_APP_STATES, app->record->id);
    app->next_executor_id += app->hidden_executor_ids;
    app->hidden_executor_ids = 0;
    return app->next_executor_id++;
}

void launch_executor(const struct demand *demand, struct worker *worker, const struct need *need)
{
    struct app *app = demand->app;
    struct cluster *cluster = app->peer.cluster;
    Fs__ProcessId *id =
        PB(ProcessId, .owner = app->record->id, .number = take_executor_id(app, worker));
    struct booking *booking = booking_make(worker, id, demand->profile->id, need);
    attach(booking, app);
    mark_dirty(cluster, FOLDER_WORKERS, worker->description->id);
    g_autofree char *name = executor_name(id);
    log_event(cluster, EVENT_EXECUTOR_LAUNCHED, name, "launching executor %s on worker %s", name,
              worker->description->id);

    Fs__ApplicationDescription description = *app->record->description;
    if (!peer_is_spark(&worker->peer))
        description.spark_description.len = 0;
    booking_order_launch(
        booking, PB(LaunchExecutor, .process = booking->process, .description = &description));
    tell_added(booking);
}

static gboolean is_end_of(const void *end, const void *id)
{
    return ((const Fs__ExecutorEnd *)end)->id == *(const uint32_t *)id;
}

void executor_restore(struct booking *booking)
{
    const Fs__Process *process = booking->process;
    uint32_t id = process->id->number;
    struct app *app = app_find(booking->worker->peer.cluster, process->id->owner);
    if (app)
        app->next_executor_id = MAX(app->next_executor_id, id + 1);
    if (app && app_demand(app, process->profile_id) &&
        !g_ptr_array_find_with_equal_func(app->unheard, &id, is_end_of, NULL))
        attach(booking, app);
}

void executor_forget_end(struct app *app, uint32_t id)
{
    /* Not worth a commit: if this is lost, the app hears of the end once more. */
    unsigned index;
    if (g_ptr_array_find_with_equal_func(app->unheard, &id, is_end_of, &index))
        g_ptr_array_remove_index(app->unheard, index);
}

/* No count includes the ends that follow, or an app that stops at its target would miss those. */
static void retell_ends(const struct app *app)
{
    uint32_t to_follow = 0;
    FOR_EACH_VALUE (Fs__ExecutorEnd, end, app->unheard)
        to_follow += process_has_succeeded(end->status);
    FOR_EACH_VALUE (Fs__ExecutorEnd, end, app->unheard) {
        to_follow -= process_has_succeeded(end->status);
        tell_end(app, end, app->completed_executors - MIN(to_follow, app->completed_executors));
    }
}

void executors_retell(struct app *app)
{
    retell_ends(app);
    /* A Spark driver learns of its executors from themselves. */
    bool native = !peer_is_spark(&app->peer);
    if (!native)
        g_ptr_array_set_size(app->unheard, 0);
    FOR_EACH (struct booking, booking, &app->executors) {
        bool started = booking->process->status->state != FS__PROCESS_STATE__PROCESS_LAUNCHING;
        if (native)
            tell_added(booking);
        if (native ? started : booking->worker->decommissioned)
            tell_status(booking);
    }
}

static void report_end(struct app *app, const struct booking *booking,
                       const Fs__ProcessStatus *status)
{
    const struct worker *worker = booking->worker;
    Fs__ExecutorEnd *end =
        PB(ExecutorEnd, .id = booking->process->id->number, .status = (Fs__ProcessStatus *)status,
           .worker_host = worker->dead ? worker->description->endpoint->host : NULL);
    tell_end(app, end, app->completed_executors);
    if (peer_is_spark(&app->peer) && app->peer.link != NO_LINK)
        return;
    if (app->unheard->len == MAX_UNHEARD_ENDS)
        g_ptr_array_remove_index(app->unheard, 0);
    g_ptr_array_add(app->unheard, pb_copy(end));
}

static void end_pause(void *app)
{
    app_update_want(app);
}

static void give_up(void *owner)
{
    struct app *app = owner;
    g_autofree char *why = g_strdup_printf("%u of its executors failed in a row", app->failures);
    remove_application(app, FS__APP_STATE__APP_FAILED, why);
}

/* Holds back an app whose executors end too soon, and fails it if none will stay up. */
static void judge_end(struct app *app, const struct booking *booking,
                      const Fs__ProcessStatus *status)
{
    struct cluster *cluster = app->peer.cluster;
    if (status->state == FS__PROCESS_STATE__PROCESS_LOST || !booking->counted)
        return;
    bool completed = app->record->description->run_to_completion &&
                     booking->process->profile_id == 0 && process_has_succeeded(status);
    app->completed_executors += completed;
    if (completed || cluster->awake_ms - booking->since_ms >= YOUNG_MS) {
        app->failures = app->young_ends = 0;
        return;
    }

    app->failures = process_has_succeeded(status) ? 0 : app->failures + 1;
    int64_t limit = cluster->settings->max_executor_retries;
    bool is_last = app->executors.length == 1;
    if (limit >= 0 && app->failures >= MAX(limit, 1) && is_last) {
        /* From a timer, because our caller may be walking the bookings that an end would change. */
        cluster_after(cluster, 0, &app->failing, give_up, app);
        return;
    }
    /* Executors that die together share one pause. */
    app->young_ends += !timer_is_set(&app->pause);
    cluster_after(cluster,
                  backoff_ms(MAX(app->young_ends, 1) - 1, FIRST_PAUSE_MS, LONGEST_PAUSE_MS),
                  &app->pause, end_pause, app);
}

void executor_on_status(struct booking *booking, const Fs__ProcessStatus *status)
{
    struct app *app = booking->app;
    const Fs__Process *process = booking->process;
    if (!process_has_ended(status)) {
        if (process->status->state != status->state && !booking->worker->decommissioned) {
            process->status->state = status->state;
            tell_status(booking);
        }
        return;
    }
    g_autoptr(Fs__ProcessStatus) end = status_abridge(status);
    g_autofree char *name = executor_name(process->id);
    log_event(app->peer.cluster, EVENT_EXECUTOR_ENDED, name, "executor %s is %s: %s", name,
              PB_STATE_NAME(process_state, end->state), end->message);
    judge_end(app, booking, end);
    report_end(app, booking, end);
    detach(booking, end);
}

void executor_on_decommissioned(struct booking *booking)
{
    retire(booking);
    tell_status(booking);
}

void executor_dismiss(struct booking *booking, const Fs__ProcessStatus *end)
{
    detach(booking, end);
    worker_order_kill(booking->worker, booking->process->id);
}

void executors_kill(struct app *app, const uint32_t *ids, size_t count)
{
    g_autoptr(GHashTable) doomed = g_hash_table_new(g_int_hash, g_int_equal);
    for (size_t i = 0; i < count; i++)
        g_hash_table_add(doomed, (void *)&ids[i]);

    FOR_EACH (struct booking, booking, &app->executors) {
        uint32_t id = booking->process->id->number;
        if (!g_hash_table_contains(doomed, &id))
            continue;
        Fs__ProcessStatus *end = PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_KILLED,
                                    .message = "killed at the app's request");
        g_autofree char *name = executor_name(booking->process->id);
        log_event(app->peer.cluster, EVENT_EXECUTOR_ENDED, name,
                  "killing executor %s at its app's request", name);
        /* Spark would take the news for a failure of the tasks that ran there. */
        if (!peer_is_spark(&app->peer))
            report_end(app, booking, end);
        executor_dismiss(booking, end);
    }
}
