#include "cluster/state/cluster.h"

#include <time.h>

#include "base/id_pattern.h"
#include "cluster/persistence/recovery.h"
#include "cluster/scheduler/schedule.h"
#include "cluster/state/app.h"
#include "cluster/state/driver.h"

enum {
    LONGEST_TICK_MS = 1000,

    /* Longer than TCP keeps trying to deliver what was sent on a link that has been closed. */
    REMINDER_MS = 60 * 1000,
};

static GHashTable *new_index(void)
{
    return g_hash_table_new(g_str_hash, g_str_equal);
}

struct cluster *cluster_new(const struct settings *settings, const struct master_identity *identity,
                            struct master_effects *effects, struct instant now,
                            const Fs__Epoch *epoch)
{
    struct cluster *cluster = g_new(struct cluster, 1);
    *cluster = (struct cluster){
        .settings = settings,
        .identity = identity,
        .effects = effects,
        .epoch = *PB(Epoch, .store = epoch->store, .counter = epoch->counter),
        .random = g_rand_new_with_seed((guint32)(identity->process_id + epoch->counter)),
        .elected_wall_ms = now.wall_ms,
        .now = now,
        .peers_by_link = g_hash_table_new(g_int64_hash, g_int64_equal),
        .dropped_links = g_array_new(FALSE, FALSE, sizeof(link_id)),
        .workers_by_id = new_index(),
        .workers_by_address = new_index(),
        .offers = g_sequence_new(NULL),
        .new_offers = g_sequence_new(NULL),
        .apps_by_id = new_index(),
        .apps_by_token = new_index(),
        .spark_apps = spark_app_index_new(),
        .lines_by_shape = new_index(),
        .line_heads = g_sequence_new(NULL),
        .drivers_by_id = new_index(),
        .drivers_by_token = new_index(),
        .queued_drivers = g_sequence_new(NULL),
    };
    agenda_init(&cluster->agenda);
    commit_init(&cluster->commit);
    history_init(&cluster->history);
    events_init(&cluster->events);
    log_event(cluster, EVENT_LEADER_ELECTED, identity->url,
              "elected leader, epoch %" G_GUINT64_FORMAT, cluster->epoch.counter);
    return cluster;
}

void cluster_free(struct cluster *cluster)
{
    if (!cluster)
        return;
    FOR_EACH (struct worker, worker, &cluster->workers)
        worker_free(worker);
    FOR_EACH (struct app, app, &cluster->apps)
        app_free(app);
    FOR_EACH (struct driver, driver, &cluster->drivers)
        driver_free(driver);
    events_clear(&cluster->events);
    history_clear(&cluster->history);
    commit_clear(&cluster->commit);
    agenda_clear(&cluster->agenda);
    g_sequence_free(cluster->queued_drivers);
    g_hash_table_unref(cluster->drivers_by_token);
    g_hash_table_unref(cluster->drivers_by_id);
    g_sequence_free(cluster->line_heads);
    g_hash_table_unref(cluster->lines_by_shape);
    g_hash_table_unref(cluster->spark_apps);
    g_hash_table_unref(cluster->apps_by_token);
    g_hash_table_unref(cluster->apps_by_id);
    g_sequence_free(cluster->new_offers);
    g_sequence_free(cluster->offers);
    g_hash_table_unref(cluster->workers_by_address);
    g_hash_table_unref(cluster->workers_by_id);
    g_array_unref(cluster->dropped_links);
    g_hash_table_unref(cluster->peers_by_link);
    g_rand_free(cluster->random);
    g_free(cluster);
}

/* We ask to be woken at least this often, so a gap of twice as long is a pause. */
static int64_t tick_ms(const struct cluster *cluster)
{
    return CLAMP(cluster->settings->worker_timeout_ms / 8, 1, LONGEST_TICK_MS);
}

/* Spark's peers return only when they are told to, and nothing is told while a commit hangs. */
static bool store_has_stalled(const struct cluster *cluster)
{
    return cluster->commit.committing &&
           cluster->now.steady_ms - cluster->commit.commit_began_ms >= tick_ms(cluster);
}

void cluster_set_time(struct cluster *cluster, struct instant now)
{
    if (!store_has_stalled(cluster))
        cluster->awake_ms += MIN(now.steady_ms - cluster->now.steady_ms, 2 * tick_ms(cluster));
    cluster->now = now;
}

int64_t cluster_deadline_ms(const struct cluster *cluster)
{
    int64_t due_ms = agenda_deadline_ms(&cluster->agenda);
    if (due_ms == NEVER && !cluster->commit.committing)
        return NEVER;
    int64_t wait_ms = store_has_stalled(cluster) ? NEVER : due_ms - cluster->awake_ms;
    return cluster->now.steady_ms + MIN(wait_ms, tick_ms(cluster));
}

void cluster_after(struct cluster *cluster, int64_t delay_ms, struct timer *timer,
                   void (*fire)(void *), void *owner)
{
    timer_set(timer, &cluster->agenda, cluster->awake_ms + delay_ms, fire, owner);
}

void cluster_settle(struct cluster *cluster)
{
    agenda_run(&cluster->agenda, cluster->awake_ms);
    complete_recovery_if_all_answered(cluster);
    if (cluster->state == FS__MASTER_STATE__MASTER_ALIVE && cluster->needs_scheduling) {
        schedule(cluster);
        cluster->needs_scheduling = false;
    }
    events_publish(cluster);
    commit_begin(cluster);
}

void cluster_on_opened(struct cluster *cluster, link_id link)
{
    struct peer *peer = peer_on_link(cluster, link);
    if (peer)
        peer_on_call_answered(peer);
}

void cluster_on_closed(struct cluster *cluster, link_id link, bool refused)
{
    events_on_closed(cluster, link);
    struct peer *peer = peer_on_link(cluster, link);
    if (peer)
        peer_on_closed(peer, link, refused);
}

/* A Spark peer follows whichever MasterChanged it got last, even a deposed master's. */
static void remind_spark_peers(void *owner)
{
    struct cluster *cluster = owner;
    FOR_EACH (struct app, app, &cluster->apps)
        peer_remind(&app->peer);
    FOR_EACH (struct worker, worker, &cluster->workers)
        peer_remind(&worker->peer);
    if (cluster->old_leader_missing)
        cluster_remind_later(cluster);
}

void cluster_remind_later(struct cluster *cluster)
{
    cluster_after(cluster, REMINDER_MS, &cluster->reminder, remind_spark_peers, cluster);
}

void cluster_on_candidates_changed(struct cluster *cluster, const struct store_event *event)
{
    if (event->old_leader_missing != cluster->old_leader_missing)
        cluster_remind_later(cluster);
    cluster->old_leader_missing = event->old_leader_missing;
    if (event->master_joined)
        remind_spark_peers(cluster);
}

/* If the counters' record cannot be read, they are known to be past the live records only. */
static bool is_taken(const struct cluster *cluster, const char *id)
{
    return history_find(cluster, id) || record_is_unreadable(cluster, FOLDER_HISTORY, id) ||
           record_is_unreadable(cluster, FOLDER_APPS, id) ||
           record_is_unreadable(cluster, FOLDER_DRIVERS, id);
}

char *cluster_new_id(struct cluster *cluster, const char *pattern, uint64_t *counter)
{
    time_t local_s = cluster->now.wall_ms / 1000 + cluster->now.utc_offset_s;
    struct tm local;
    char stamp[sizeof "20000101000000"];
    strftime(stamp, sizeof stamp, "%Y%m%d%H%M%S", gmtime_r(&local_s, &local));
    mark_dirty(cluster, FOLDER_IDS, IDS_RECORD_ID);
    char *id = NULL;
    do {
        g_free(id);
        id = id_pattern_format(pattern, (const char *[]){stamp, NULL}, (*counter)++);
    } while (is_taken(cluster, id));
    return id;
}
