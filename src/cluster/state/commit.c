#include "cluster/state/commit.h"

#include "cluster/persistence/records.h"
#include "cluster/state/cluster.h"

void commit_init(struct commit *commit)
{
    *commit = (struct commit){0};
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++) {
        commit->dirty[folder] =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
        commit->unreadable[folder] = string_set_new();
    }
}

void commit_clear(struct commit *commit)
{
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++) {
        g_hash_table_unref(commit->dirty[folder]);
        g_hash_table_unref(commit->unreadable[folder]);
    }
    traffic_clear(&commit->next);
    traffic_clear(&commit->in_flight);
}

void mark_dirty(struct cluster *cluster, enum folder folder, const char *id)
{
    if (record_is_unreadable(cluster, folder, id))
        return;
    g_hash_table_insert(cluster->commit.dirty[folder], g_strdup(id), NULL);
    cluster->commit.any_dirty = true;
}

void mark_new(struct cluster *cluster, enum folder folder, const char *id, const void *record)
{
    g_hash_table_insert(cluster->commit.dirty[folder], g_strdup(id), pb_pack(record));
    cluster->commit.any_dirty = true;
}

void mark_unreadable(struct cluster *cluster, enum folder folder, const char *id)
{
    string_set_add(cluster->commit.unreadable[folder], id);
}

bool record_is_unreadable(const struct cluster *cluster, enum folder folder, const char *id)
{
    return g_hash_table_contains(cluster->commit.unreadable[folder], id);
}

bool owner_is_unreadable(const struct cluster *cluster, const Fs__ProcessId *id)
{
    return record_is_unreadable(cluster, id->driver ? FOLDER_DRIVERS : FOLDER_APPS, id->owner);
}

/* The order lets recovery make sense of any prefix of a commit. Ids are used up before anything
 * bears them; an end is in the history before the other records go; an app hears of an executor's
 * end before the worker forgets it; and a worker is there for as long as a driver points to it. */
static GPtrArray *take_dirty_records(struct cluster *cluster)
{
    GPtrArray *records = records_new();
    GPtrArray *last = records_new();
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++) {
        bool removed_last = folder == FOLDER_HISTORY || folder == FOLDER_WORKERS;
        GHashTableIter ids;
        void *id;
        void *packed;
        g_hash_table_iter_init(&ids, cluster->commit.dirty[folder]);
        while (g_hash_table_iter_next(&ids, &id, &packed)) {
            GBytes *value = packed ? g_bytes_ref(packed) : record_pack(cluster, folder, id);
            records_add(!value && removed_last ? last : records, folder, id, value);
        }
        g_hash_table_remove_all(cluster->commit.dirty[folder]);
    }
    cluster->commit.any_dirty = false;
    g_ptr_array_extend_and_steal(records, last);
    return records;
}

void commit_begin(struct cluster *cluster)
{
    struct commit *commit = &cluster->commit;
    if (commit->committing || (!commit->any_dirty && commit->next.effects.length == 0))
        return;
    commit->committing = true;
    commit->commit_began_ms = cluster->now.steady_ms;
    traffic_move(&commit->in_flight, &commit->next);
    store_request_add(&cluster->effects->store, (struct store_request){
                                                    .kind = STORE_COMMIT,
                                                    .records = take_dirty_records(cluster),
                                                });
}

void commit_on_success(struct cluster *cluster)
{
    cluster->commit.committing = false;
    traffic_move(&cluster->effects->traffic, &cluster->commit.in_flight);
}

void send_after_commit(struct cluster *cluster, link_id link, const void *body)
{
    if (link != NO_LINK)
        reply_after_commit(&(struct request){cluster, link, 0}, body);
}

void reply_after_commit(const struct request *request, const void *body)
{
    struct cluster *cluster = request->cluster;
    traffic_send(&cluster->commit.next, request->link,
                 message_pack(body, request->id, &cluster->epoch));
}

void reply_at_once(const struct request *request, const void *body)
{
    struct cluster *cluster = request->cluster;
    traffic_send(&cluster->effects->traffic, request->link,
                 message_pack(body, request->id, &cluster->epoch));
}
