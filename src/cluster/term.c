#include "cluster/term.h"

#include "cluster/persistence/persistence_engine.h"
#include "cluster/persistence/recovery.h"
#include "cluster/requests/event_requests.h"
#include "cluster/requests/handlers.h"
#include "cluster/requests/queue_reports.h"
#include "cluster/requests/whole_lists.h"
#include "cluster/scheduler/review.h"
#include "cluster/scheduler/schedule.h"
#include "cluster/state/claim.h"
#include "cluster/state/commit.h"
#include "cluster/state/events.h"
#include "cluster/state/history.h"
#include "cluster/state/removal.h"
#include "cluster/state/usage.h"
#include "proto/pool.h"

enum {
    LONGEST_TICK_MS = 1000,
    TIMER_US = 10,
    /* The backlog waits while so many records wait for the next commit, which must pack them all.
     */
    MAX_DIRTY_RECORDS = 2000,
};

static GHashTable *new_index(void)
{
    return g_hash_table_new(g_str_hash, g_str_equal);
}

static int64_t tick_ms(const struct settings *settings)
{
    return MIN(settings->worker_timeout_ms / 8, LONGEST_TICK_MS);
}

struct cluster *term_new(const struct settings *settings, const struct master_identity *identity,
                         struct master_effects *effects)
{
    struct cluster *cluster = g_new(struct cluster, 1);
    *cluster = (struct cluster){
        .settings = settings,
        .identity = identity,
        .effects = effects,
        .state = FS__MASTER_STATE__MASTER_STANDBY,
        .backlog.may_work = true,
        .commit = commit_new(),
        .history = history_new(),
        .events = events_new(),
        .event_requests = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
        .orders = g_ptr_array_new_with_free_func(pb_free),
        .pool = pool_new(),
        .peers_by_link = g_hash_table_new(g_int64_hash, g_int64_equal),
        .workers_by_arrival = numbered_new(NULL),
        .workers_by_id = new_index(),
        .workers_by_address = new_index(),
        .hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .apps_by_arrival = numbered_new(NULL),
        .apps_by_id = new_index(),
        .apps_by_token = new_index(),
        .apps_by_driver = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                (GDestroyNotify)g_ptr_array_unref),
        .spark_apps = spark_app_index_new(),
        .drivers_by_arrival = numbered_new(NULL),
        .drivers_by_id = new_index(),
        .drivers_by_token = new_index(),
        .queues = queues_new(NULL),
        .usage = usage_new(),
        .closed_links = g_array_new(FALSE, FALSE, sizeof(link_id)),
    };
    timeout_clock_init(&cluster->clock, tick_ms(settings));
    waiters_init(&cluster->waiters);
    return cluster;
}

void term_begin(struct cluster *cluster, struct instant now, const Fs__Epoch *epoch)
{
    const struct master_identity *us = cluster->identity;
    cluster->epoch = *PB(Epoch, .store = epoch->store, .counter = epoch->counter);
    cluster->random = g_rand_new_with_seed((guint32)(us->process_id + epoch->counter));
    cluster->now = now;
    cluster->elected_wall_ms = now.wall_ms;
    g_info("elected leader, epoch %" G_GUINT64_FORMAT ", at %s", epoch->counter, us->url);
}

/* Workers go first, because their bookings are freed with them. */
static bool free_one(struct cluster *cluster)
{
    if (cluster->workers.head)
        worker_free(cluster->workers.head->data);
    else if (cluster->apps.head)
        app_free(cluster->apps.head->data);
    else if (cluster->drivers.head)
        driver_free(cluster->drivers.head->data);
    else
        return false;
    return true;
}

bool term_end(struct cluster *cluster, unsigned most)
{
    forget_queue_reports(cluster);
    forget_reviews(cluster);
    claims_drop(&cluster->claims);
    while (free_one(cluster)) {
        if (--most == 0)
            return false;
    }

    whole_lists_free(cluster);
    g_tree_unref(cluster->drivers_by_arrival);
    g_tree_unref(cluster->apps_by_arrival);
    g_tree_unref(cluster->workers_by_arrival);
    timer_cancel(&cluster->review);
    usage_free(cluster->usage);
    waiters_clear(&cluster->waiters);
    queues_free(cluster->queues);
    g_slist_free_full(cluster->old_queues, (GDestroyNotify)queues_free);
    forget_ended_apps(cluster);
    forget_unanswered_orders(cluster);
    g_array_unref(cluster->closed_links);
    g_hash_table_unref(cluster->drivers_by_token);
    g_hash_table_unref(cluster->drivers_by_id);
    g_hash_table_unref(cluster->spark_apps);
    g_hash_table_unref(cluster->apps_by_driver);
    g_hash_table_unref(cluster->apps_by_token);
    g_hash_table_unref(cluster->apps_by_id);
    g_hash_table_unref(cluster->hosts);
    g_hash_table_unref(cluster->workers_by_address);
    g_hash_table_unref(cluster->workers_by_id);
    g_hash_table_unref(cluster->peers_by_link);
    g_hash_table_unref(cluster->pool);
    g_hash_table_unref(cluster->event_requests);
    g_ptr_array_unref(cluster->orders);
    events_free(cluster->events);
    history_free(cluster->history);
    commit_free(cluster->commit);
    timeout_clock_clear(&cluster->clock);
    g_clear_pointer(&cluster->random, g_rand_free);
    g_free(cluster);
    return true;
}

/* ---- The clock ---- */

/* While a commit hangs, no MasterChanged leaves, and without one Spark's peers cannot come back. */
static bool store_has_stalled(const struct cluster *cluster)
{
    return cluster->commit->in_flight &&
           cluster->now.steady_ms - cluster->commit->began_ms >= cluster->clock.tick_ms;
}

void term_set_time(struct cluster *cluster, struct instant now)
{
    if (!store_has_stalled(cluster))
        timeout_clock_advance(&cluster->clock, now.steady_ms - cluster->now.steady_ms);
    cluster->now = now;

    /* One round of the daemon's loop has many steps, and only one of them may serve the backlog. */
    cluster->backlog.may_work = !cluster->backlog.has_work;
    step_renew_allowance(&cluster->backlog);
}

static bool store_keeps_up(const struct cluster *cluster)
{
    unsigned dirty = 0;
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++)
        dirty += g_hash_table_size(cluster->commit->dirty[folder]);
    return dirty < MAX_DIRTY_RECORDS;
}

void term_on_tick(struct cluster *cluster)
{
    timeout_clock_on_tick(&cluster->clock);
    if (cluster->backlog.has_work && store_keeps_up(cluster)) {
        cluster->backlog.has_work = false;
        cluster->backlog.may_work = true;
    }
}

int64_t term_deadline_ms(const struct cluster *cluster)
{
    const struct timeout_clock *clock = &cluster->clock;
    if (cluster->whole_lists.length > 0)
        return cluster->now.steady_ms;
    if (cluster->backlog.has_work)
        return cluster->now.steady_ms + (store_keeps_up(cluster) ? 0 : clock->tick_ms);
    if (agenda_deadline_ms(&clock->agenda) == NEVER && !cluster->commit->in_flight)
        return NEVER;
    return cluster->now.steady_ms +
           (store_has_stalled(cluster) ? clock->tick_ms : timeout_clock_wait_ms(clock));
}

/* ---- Steps ---- */

static void resend_master_changed(struct cluster *cluster)
{
    struct sweep *sweep = &cluster->backlog.sweeps[SWEEP_MASTER_CHANGED];
    if (cluster->needs_master_changed) {
        cluster->needs_master_changed = false;
        *sweep = (struct sweep){.worker = cluster->workers.head, .app = cluster->apps.head};
        if (cluster->old_leader_missing)
            resend_master_changed_later(cluster);
    }
    for (struct peer *peer;
         (peer = sweep_next(&cluster->backlog, sweep->app ? &sweep->app : &sweep->worker, 4));)
        peer_send_master_changed(peer);
}

/* Spark's peers follow the last MasterChanged that they get, even a deposed leader's. So we send
 * ours again when a master joins the election, since it may have led until just now, and every
 * minute while an earlier leader is neither known to be dead nor back as a standby. */
void term_on_candidates_changed(struct cluster *cluster, const struct store_event *event)
{
    if (event->old_leader_missing != cluster->old_leader_missing)
        resend_master_changed_later(cluster);
    cluster->old_leader_missing = event->old_leader_missing;
    cluster->needs_master_changed |= event->master_joined;
}

void term_on_reload(struct cluster *cluster)
{
    timeout_clock_set_tick(&cluster->clock, tick_ms(cluster->settings));
    history_trim(cluster);
    if (cluster->state == FS__MASTER_STATE__MASTER_STANDBY)
        return; /* each peer is brought up to date when it comes back */
    queue_set_retry(cluster->queues->root);
    cluster->needs_scheduling = true;
    cluster->backlog.sweeps[SWEEP_RELOAD] =
        (struct sweep){.worker = cluster->workers.head, .app = cluster->apps.head};
}

static void continue_reload(struct cluster *cluster)
{
    struct sweep *sweep = &cluster->backlog.sweeps[SWEEP_RELOAD];
    for (struct worker *worker; (worker = sweep_next(&cluster->backlog, &sweep->worker, 5));) {
        worker_reduce_offer(worker);
        hasten_heartbeats(worker);
        peer_check_secret(&worker->peer);
    }
    for (struct app *app; (app = sweep_next(&cluster->backlog, &sweep->app, 2));) {
        app_update_waiting(app);
        peer_check_secret(&app->peer);
    }
}

/* The commit that this waits for is the next to begin. */
static void save_all(struct cluster *cluster)
{
    mark_lazy_records_dirty(cluster);
    cluster->commit->any_dirty = true;
    cluster->commit->awaited = next_commit(cluster);
}

bool term_is_saving(const struct cluster *cluster)
{
    return cluster->commit->successes < cluster->commit->awaited;
}

void term_step_down(struct cluster *cluster, const char *why)
{
    if (cluster->commit->precedes_step_down)
        return;
    log_event(cluster, EVENT_LEADER_STEPPING_DOWN, cluster->identity->url, "%s steps down%s",
              cluster->identity->url, why);
    save_all(cluster);
    cluster->commit->precedes_step_down = true;
}

void term_on_stop(struct cluster *cluster)
{
    log_event(cluster, EVENT_LEADER_STOPPING, cluster->identity->url, "%s is shutting down",
              cluster->identity->url);
    save_all(cluster);
}

static void fire_timers(struct cluster *cluster)
{
    struct timeout_clock *clock = &cluster->clock;
    while (agenda_deadline_ms(&clock->agenda) <= clock->now_ms &&
           step_allows(&cluster->backlog, TIMER_US))
        agenda_fire_first(&clock->agenda);
}

void term_end_step(struct cluster *cluster)
{
    if (cluster->commit->precedes_step_down && !term_is_saving(cluster)) {
        cluster->commit->precedes_step_down = false;
        store_request_add(&cluster->effects->store,
                          (struct store_request){.kind = STORE_STEP_DOWN});
    }
    step_renew_allowance(&cluster->backlog);
    fire_timers(cluster);
    remove_failed_applications(cluster);
    complete_recovery_if_all_answered(cluster);

    step_renew_allowance(&cluster->backlog);
    dial_peers(cluster);

    step_renew_allowance(&cluster->backlog);
    finish_ended_apps(cluster);
    continue_orders(cluster);
    continue_reload(cluster);
    resend_master_changed(cluster);

    step_renew_allowance(&cluster->backlog);
    schedule(cluster);
    step_renew_allowance(&cluster->backlog);
    continue_queue_reports(cluster);
    publish_events(cluster);
    commit_begin(cluster);
}
