#include "cluster/persistence/persistence_engine.h"

#include "cluster/persistence/records.h"
#include "cluster/state/commit.h"
#include "cluster/state/history.h"

void persist_application(const struct app *app)
{
    mark_new(app->peer.cluster, FOLDER_APPS, app->record->id, app->record);
}

void persist_driver(const struct driver *driver)
{
    mark_new(driver->cluster, FOLDER_DRIVERS, driver->record->id, driver->record);
}

/* The store may apply a large commit in parts, so the next leader may find only its beginning. The
 * order of enum folder, with these records put last, makes every beginning safe to load:
 * - the counters of ids are stored before any record that has a new id;
 * - a queue is stored before any app or driver that is in it;
 * - an end is in the history before the app's or driver's other records are removed;
 * - an executor's end is stored with its app before its worker's record drops it;
 * - a worker is removed, or stored as dead, only after the drivers' records that name it;
 * - a worker's processes count as known only after the records of the drivers that it listed;
 * - an order's token is stored after all that the order has changed. */
static bool goes_last(const struct cluster *cluster, enum folder folder, const char *id)
{
    if (folder == FOLDER_WORKERS) {
        const struct worker *worker = worker_find(cluster, id);
        return !worker || worker->dead || worker->has_adopted;
    }
    return folder == FOLDER_HISTORY ? !history_find(cluster, id) : folder == FOLDER_ORDERS;
}

static GPtrArray *take_dirty_records(struct cluster *cluster)
{
    GPtrArray *records = records_new();
    GPtrArray *last = records_new();
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++) {
        GHashTableIter ids;
        void *id;
        void *packed;
        g_hash_table_iter_init(&ids, cluster->commit->dirty[folder]);
        while (g_hash_table_iter_next(&ids, &id, &packed)) {
            GBytes *value = packed ? g_bytes_ref(packed) : record_pack(cluster, folder, id);
            records_add(goes_last(cluster, folder, id) ? last : records, folder, id, value);
        }
        g_hash_table_remove_all(cluster->commit->dirty[folder]);
    }
    cluster->commit->any_dirty = false;
    g_ptr_array_extend_and_steal(records, last);
    return records;
}

void commit_begin(struct cluster *cluster)
{
    struct commit *commit = cluster->commit;
    if (commit->in_flight || (!commit->any_dirty && commit->for_next.effects.length == 0))
        return;
    commit->in_flight = true;
    commit->began_ms = cluster->now.steady_ms;
    traffic_move(&commit->for_in_flight, &commit->for_next);
    store_request_add(&cluster->effects->store, (struct store_request){
                                                    .kind = STORE_COMMIT,
                                                    .records = take_dirty_records(cluster),
                                                });
}

void commit_on_success(struct cluster *cluster)
{
    cluster->commit->in_flight = false;
    traffic_move(&cluster->effects->traffic, &cluster->commit->for_in_flight);
}
