/* Checks each write, and each new leader's state, against the ledger. */
#include "invariants/promises.h"
#include "proto/store.h"
#include "world/trace.h"
#include "world/zookeeper.h"

/* ---- Ends ---- */

static uint32_t count_runs(const struct entry *entry, bool (*matches)(const struct run *run))
{
    uint32_t count = 0;
    FOR_EACH_VALUE (struct run, run, entry->runs)
        count += matches(run);
    return count;
}

static bool has_succeeded(const struct run *run)
{
    return run->succeeded;
}

static bool has_failed(const struct run *run)
{
    return run->failed;
}

static bool has_failed_to_start(const struct run *run)
{
    return run->failed_to_start;
}

/* Whether the leader can know that @run still runs, or how it has ended. One that a drain has
 * moved, or that failed to start, says nothing about the driver's next run. */
static bool is_within_reach(const struct run *run)
{
    return run->worker && !run_may_be_given_up(run) && !end_may_be_unknown(run) &&
           (run->on_machine || !(may_be_moved(run) || run->failed_to_start));
}

static void check_app_end(const struct world *world, const struct entry *entry,
                          const Fs__AppSummary *app)
{
    /* One that unregisters before its work is done ends as FAILED or KILLED. */
    if (entry->unregistering && entry->submission->app->run_to_completion)
        return;
    if (app->state == FS__APP_STATE__APP_FAILED) {
        int64_t limit = world->scenario.master_settings->max_executor_retries;
        uint32_t failures = count_runs(entry, may_count_as_failure);
        REQUIRE(world, limit >= 0 && failures >= limit, YOUNG_FAILURES,
                "%s is FAILED, but %u of its executors failed young", app->id, failures);
        return;
    }
    REQUIRE(world,
            app->state == FS__APP_STATE__APP_KILLED
                ? entry->kill_asked
                : entry->unregistering ||
                      may_be_given_up(entry->submission->client, ledger_term(world)->epoch),
            NOTHING_ENDED, "%s ends without cause: %s", app->id, app->message);
}

/* Whether a driver that was placed on @worker_id may end as ERROR, with no word of its process. */
static bool driver_may_be_lost(const struct world *world, struct entry *entry,
                               const char *worker_id)
{
    /* [A stock worker keeps no report], so a launch or an end can be lost with any link. */
    if (g_str_has_prefix(worker_id, STOCK_ID_PREFIX))
        return count_runs(entry, is_within_reach) == 0;
    if (entry->submission->driver->supervise)
        return false;
    FOR_EACH_VALUE (struct run, run, entry->runs) {
        if (run->started || run->on_machine)
            return run_may_be_given_up(run);
        /* Its worker has confirmed the launch, and may have succeeded at its next try. */
        if (run->failed_to_start && g_str_equal(run->worker->description->id, worker_id) &&
            run_may_be_given_up(run))
            return true;
    }
    /* [Unconfirmed launches]: the driver never started, so it must wait while its worker may still
     * return and say so. */
    FOR_EACH_VALUE (struct worker_facts, worker, world->ledger->workers) {
        if (g_str_equal(worker->description->id, worker_id) &&
            (may_seem_gone(worker->node, ledger_term(world)->epoch) ||
             may_have_left_the_lists(worker)))
            return true;
    }
    return false;
}

static bool driver_may_end(const struct world *world, struct entry *entry,
                           const Fs__DriverSummary *summary)
{
    switch (summary->state) {
    case FS__DRIVER_STATE__DRIVER_FINISHED:
        return count_runs(entry, has_succeeded) > 0;
    case FS__DRIVER_STATE__DRIVER_KILLED:
        return entry->kill_asked || entry->submission->kill_all_asked;
    case FS__DRIVER_STATE__DRIVER_FAILED:
        return !entry->submission->driver->supervise && count_runs(entry, has_failed) > 0;
    default:
        if (summary->outcome->state == FS__PROCESS_STATE__PROCESS_FAILED)
            return count_runs(entry, has_failed_to_start) > 0;
        return driver_may_be_lost(world, entry, summary->worker_id);
    }
}

/* ---- Records ---- */

static unsigned long number_in(const char *id)
{
    return strtoul(strrchr(id, '-') + 1, NULL, 10);
}

/* These may have ended, and pushed others out of the history, in the commit that is being written.
 */
static unsigned count_being_killed(const struct world *world, bool apps)
{
    unsigned count = 0;
    FOR_EACH_VALUE (struct entry, entry, world->ledger->entries) {
        count += entry->live && (entry->submission->app != NULL) == apps &&
                 (entry->kill_asked || entry->submission->kill_all_asked);
    }
    FOR_EACH_VALUE (struct submission, submission, world->ledger->submissions)
        count += !apps && submission->entries->len == 0 && submission->kill_all_asked;
    return count;
}

static struct entry *check_new_id(struct world *world, const char *id, const char *name)
{
    struct submission *submission = ledger_submission(world, name);
    REQUIRE(world, !ledger_entry(world, id), NO_REPEATED_ID, "%s is given to %s too", id, name);
    /* Ids hold the time too, which would hide most repeats of a number. So check that alone. */
    REQUIRE(world,
            g_hash_table_add(world->ledger->sequences,
                             GUINT_TO_POINTER(2 * number_in(id) + (submission->app != NULL))),
            NO_REPEATED_ID, "the number in %s was used before", id);

    /* [Repeats] are known while a Spark app is live, and while a token's record is stored. */
    FOR_EACH_VALUE (struct entry, before, submission->entries) {
        unsigned ending = MAX(count_being_killed(world, submission->app != NULL), 1);
        REQUIRE(world,
                submission->client->class->is_spark
                    ? !before->live
                    : !before->remembered || history_may_drop(submission, ending),
                NOTHING_TWICE, "%s is stored as %s and as %s", name, before->id, id);
    }
    return ledger_add_entry(submission, id);
}

static void on_history(struct world *world, const char *id, GBytes *value)
{
    struct entry *entry = ledger_entry(world, id);
    g_autoptr(Fs__HistoryRecord) record = RECORD_OPEN(HistoryRecord, value, NULL);
    bool is_app = record->summary_case == FS__HISTORY_RECORD__SUMMARY_APP;
    if (!entry)
        entry = check_new_id(world, id, is_app ? record->app->name : record->driver->name);
    REQUIRE(world, entry->live, NOTHING_TWICE, "%s ends twice", id);
    if (is_app)
        check_app_end(world, entry, record->app);
    else
        REQUIRE(world, driver_may_end(world, entry, record->driver), NOTHING_ENDED,
                "%s ends without cause: %s", id, record->driver->outcome->message);
    entry->live = false;
    entry->end_state = is_app ? (int)record->app->state : (int)record->driver->state;
}

static void on_history_removed(struct world *world, const char *id)
{
    struct entry *entry = ledger_entry(world, id);
    REQUIRE(world, history_may_drop(entry->submission, 0), NOTHING_LOST, "%s leaves the history",
            id);
    entry->remembered = false;
}

static void on_description_removed(struct world *world, const char *id)
{
    struct entry *entry = ledger_entry(world, id);
    if (!entry->live)
        return;
    REQUIRE(world, history_may_drop(entry->submission, 1), NOTHING_LOST, "%s goes without a trace",
            id);
    entry->live = entry->remembered = false;
}

static void on_app(struct world *world, const char *id, GBytes *value)
{
    g_autoptr(Fs__AppRecord) record = RECORD_OPEN(AppRecord, value, NULL);
    check_choice(check_new_id(world, id, record->description->name), record->queue);
}

static void on_driver(struct world *world, const char *id, GBytes *value)
{
    g_autoptr(Fs__DriverRecord) record = RECORD_OPEN(DriverRecord, value, NULL);
    check_choice(check_new_id(world, id, record->description->name), record->queue);
}

static struct entry *update(struct world *world, const char *id, uint32_t placed)
{
    struct entry *entry = ledger_entry(world, id);
    REQUIRE(world, entry && entry->live, NOTHING_TWICE, "%s has a state, but is not live", id);
    REQUIRE(world, placed >= entry->placed, NO_REPEATED_ID, "%s counts back from %u to %u", id,
            entry->placed, placed);
    entry->placed = placed;
    return entry;
}

static void on_app_state(struct world *world, const char *id, GBytes *value)
{
    g_autoptr(Fs__AppStateRecord) record = RECORD_OPEN(AppStateRecord, value, NULL);
    struct entry *entry = update(world, id, record->next_executor_id);
    check_choice(entry, record->queue);
    entry->stored_targets = (struct targets){0};
    for (size_t i = 0; i < record->n_profiles; i++)
        entry->stored_targets.of[record->profiles[i]->id] = record->profiles[i]->target;
    REQUIRE(world, entry_keeps_targets(entry), NOTHING_LOST, "%s goes back to a target of %d", id,
            entry->stored_targets.of[0]);

    uint32_t failures = count_runs(entry, may_count_as_failure);
    REQUIRE(world, record->failures <= failures, YOUNG_FAILURES,
            "%s counts %u failures, but %u of its executors failed young", id, record->failures,
            failures);

    uint32_t succeeded = count_runs(entry, has_succeeded);
    REQUIRE(world, record->completed_executors >= entry->completed, NOTHING_LOST,
            "%s forgets an executor that completed", id);
    REQUIRE(world, record->completed_executors <= succeeded, TRUTH,
            "%s counts %u completed executors, but has %u", id, record->completed_executors,
            succeeded);
    entry->completed = record->completed_executors;
}

/* A stored count of restarts is never lost or made up, and each listed worker was given the driver.
 */
static void check_attempts(const struct world *world, struct entry *entry,
                           const Fs__DriverStateRecord *record)
{
    uint32_t failures = 0;
    FOR_EACH_VALUE (struct run, run, entry->runs)
        failures += run->failures;
    uint32_t count = record->restarts->count;
    REQUIRE(world, count >= entry->restarts, NOTHING_LOST, "%s forgets a restart", entry->id);
    REQUIRE(world, count <= failures, TRUTH, "%s counts %u restarts, but has failed %u times",
            entry->id, count, failures);
    entry->restarts = count;

    const char *last_worker = "";
    for (size_t i = 0; i < record->n_last_placements; i++) {
        const Fs__Placement *placement = record->last_placements[i];
        last_worker = placement->worker_id;
        FOR_EACH_VALUE (struct run, run, entry->runs) {
            if (run->number == placement->process->id->number && run->worker)
                REQUIRE(world, g_str_equal(run->worker->description->id, last_worker), TRUTH,
                        "%s/%u is said to have run on %s", entry->id, run->number, last_worker);
        }
    }
    REQUIRE(world, !*record->worker_id || g_str_equal(record->worker_id, last_worker), NOTHING_LOST,
            "%s does not list its present worker", entry->id);
}

static void on_driver_state(struct world *world, const char *id, GBytes *value)
{
    g_autoptr(Fs__DriverStateRecord) record = RECORD_OPEN(DriverStateRecord, value, NULL);
    struct entry *entry = update(world, id, record->placements);
    REQUIRE(world, record->kill_requested || !entry->kill_stored, NOTHING_LOST,
            "the request to kill %s is dropped", id);
    entry->kill_stored = record->kill_requested;
    check_attempts(world, entry, record);
    check_choice(entry, record->queue);
}

static const struct {
    void (*on_written)(struct world *world, const char *id, GBytes *value);
    void (*on_removed)(struct world *world, const char *id);
} folders[FOLDER_COUNT] = {
    [FOLDER_QUEUES] = {check_queue_file, check_queue_file_removal},
    [FOLDER_USAGE] = {check_usage, NULL},
    [FOLDER_HISTORY] = {on_history, on_history_removed},
    [FOLDER_APPS] = {on_app, on_description_removed},
    [FOLDER_DRIVERS] = {on_driver, on_description_removed},
    [FOLDER_APP_STATES] = {on_app_state, NULL},
    [FOLDER_WORKERS] = {check_worker_record, check_worker_removal},
    [FOLDER_DRIVER_STATES] = {on_driver_state, NULL},
    [FOLDER_EVENTS] = {check_events, NULL},
    [FOLDER_ENDED_EXECUTORS] = {check_ended_executors, check_ended_executors_removal},
};

static void check_record(struct world *world, const struct zk_op *op)
{
    const char *key = op->path + sizeof STORE_ROOT;
    if (g_str_has_prefix(key, "journal/"))
        return;
    const char *id = strchr(key, '/') + 1;
    enum folder folder = folder_of_key(key);
    REQUIRE(world, !g_str_equal(id, FOREIGN_ID), FOREIGN_RECORDS_STAY, "%s is changed", key);
    if (op->kind == OP_DELETE && folders[folder].on_removed)
        folders[folder].on_removed(world, id);
    if (op->kind != OP_DELETE && folders[folder].on_written)
        folders[folder].on_written(world, id, op->data);
}

/* ---- Terms ---- */

static bool passes_checks(const struct world *world, GPtrArray *ops)
{
    FOR_EACH_VALUE (struct zk_op, op, ops) {
        if (op->kind == OP_CHECK && znodes_try(&world->zookeeper->znodes, op) != RESULT_OK)
            return false;
    }
    return true;
}

static void on_claim(struct world *world, struct node *claimant, const struct zk_op *op)
{
    GPtrArray *last_commit = world->ledger->last_commit;
    REQUIRE(world, !last_commit || !passes_checks(world, last_commit), ONE_COMMITTER,
            "%s has claimed the epoch, and the last leader's checks still pass",
            claimant->machine->name);
    ledger_add_term(claimant, znodes_find(&world->zookeeper->znodes, op->path)->version);
}

static void on_commit(struct world *world, const struct node *writer, GPtrArray *ops)
{
    const struct node *leader = ledger_term(world)->leader;
    REQUIRE(world, writer == leader, ONE_COMMITTER, "%s commits in the term of %s",
            writer->machine->name, leader->machine->name);
    g_clear_pointer(&world->ledger->last_commit, g_ptr_array_unref);
    world->ledger->last_commit = g_ptr_array_ref(ops);
}

void check_multi(struct world *world, struct node *writer, GPtrArray *ops)
{
    check_election_ops(writer, ops);
    bool is_commit = false;
    FOR_EACH_VALUE (struct zk_op, op, ops) {
        if (is_commit) {
            check_record(world, op);
        } else if (op->kind == OP_SET && g_str_equal(op->path, STORE_ROOT "/epoch")) {
            on_claim(world, writer, op);
        } else if (op->kind == OP_SET) {
            on_commit(world, writer, ops);
            is_commit = true;
        }
    }
}

/* ---- The leader's state ---- */

void check_reported_records(struct world *world, GHashTable *reported)
{
    unsigned count = 0;
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++) {
        g_autofree char *path = g_strconcat(STORE_ROOT "/", folder_name(folder), NULL);
        GPtrArray *children = znodes_find(&world->zookeeper->znodes, path)->children;
        count += children->len;
        FOR_EACH_VALUE (struct znode, znode, children) {
            GBytes *value = g_hash_table_lookup(reported, znode->path + sizeof STORE_ROOT);
            REQUIRE(world, value && g_bytes_equal(value, znode->data), NOTHING_LOST,
                    "the new leader has missed a change to %s", znode->path);
        }
    }
    REQUIRE(world, count == g_hash_table_size(reported), NOTHING_TWICE,
            "the new leader has a record that was removed");
}

static void check_queue_order(const struct world *world, const char *first, const char *second)
{
    REQUIRE(world, number_in(first) < number_in(second), NOTHING_LOST,
            "%s has overtaken %s in the queue", first, second);
}

/* The leader keeps its totals up to date as things change, and never adds them up. */
static void check_totals(const struct world *world, const Fs__MasterStateResponse *snapshot)
{
    Fs__Totals rest = *snapshot->totals;
    for (size_t i = 0; i < snapshot->n_workers; i++) {
        const Fs__WorkerSummary *worker = snapshot->workers[i];
        const Fs__Allocation *capacity = worker->description->capacity;
        if (worker->state != FS__WORKER_STATE__WORKER_ALIVE)
            continue;
        rest.alive_workers--;
        rest.cores -= capacity->cores;
        rest.cores_used -= capacity->cores - worker->free->cores;
        rest.memory_mb -= capacity->memory_mb;
        rest.memory_used_mb -= capacity->memory_mb - worker->free->memory_mb;
    }
    for (size_t i = 0; i < snapshot->n_active_apps; i++)
        rest.waiting_apps -= snapshot->active_apps[i]->state == FS__APP_STATE__APP_WAITING ||
                             snapshot->active_apps[i]->starved;
    REQUIRE(world,
            !rest.alive_workers && !rest.cores && !rest.cores_used && !rest.memory_mb &&
                !rest.memory_used_mb && !rest.waiting_apps,
            NOTHING_LOST, "the leader's totals are not those of its lists");
}

void check_snapshot(struct world *world, const Fs__MasterStateResponse *snapshot)
{
    check_totals(world, snapshot);
    size_t apps = 0;
    size_t drivers = 0;
    FOR_EACH_VALUE (struct entry, entry, world->ledger->entries) {
        if (!entry->live)
            continue;
        bool listed = false;
        for (size_t i = 0; entry->submission->app && i < snapshot->n_active_apps; i++)
            listed |= g_str_equal(snapshot->active_apps[i]->id, entry->id);
        for (size_t i = 0; entry->submission->driver && i < snapshot->n_active_drivers; i++)
            listed |= g_str_equal(snapshot->active_drivers[i]->id, entry->id);
        REQUIRE(world, listed, NOTHING_LOST, "the leader does not list %s", entry->id);
        apps += entry->submission->app != NULL;
        drivers += entry->submission->driver != NULL;
    }
    REQUIRE(world, apps == snapshot->n_active_apps && drivers == snapshot->n_active_drivers,
            NOTHING_TWICE, "the leader lists work that has ended");
    for (size_t i = 0; i < apps; i++)
        check_listed_choice(ledger_entry(world, snapshot->active_apps[i]->id),
                            snapshot->active_apps[i]->queue);
    for (size_t i = 0; i < drivers; i++)
        check_listed_choice(ledger_entry(world, snapshot->active_drivers[i]->id),
                            snapshot->active_drivers[i]->queue);
    for (size_t i = 1; i < apps; i++)
        check_queue_order(world, snapshot->active_apps[i - 1]->id, snapshot->active_apps[i]->id);
    for (size_t i = 1; i < drivers; i++)
        check_queue_order(world, snapshot->active_drivers[i - 1]->id,
                          snapshot->active_drivers[i]->id);
    FOR_EACH_VALUE (struct worker_facts, worker, world->ledger->workers)
        check_listed_worker(snapshot, worker);
}
