#include "cluster/state/commit.h"

struct commit *commit_new(void)
{
    struct commit *commit = g_new0(struct commit, 1);
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++) {
        commit->dirty[folder] =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
        commit->unreadable[folder] = string_set_new();
    }
    return commit;
}

void commit_free(struct commit *commit)
{
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++) {
        g_hash_table_unref(commit->dirty[folder]);
        g_hash_table_unref(commit->unreadable[folder]);
    }
    traffic_clear(&commit->for_next);
    traffic_clear(&commit->for_in_flight);
    g_free(commit);
}

void mark_dirty(struct cluster *cluster, enum folder folder, const char *id)
{
    if (record_is_unreadable(cluster, folder, id))
        return;
    g_hash_table_insert(cluster->commit->dirty[folder], g_strdup(id), NULL);
    cluster->commit->any_dirty = true;
}

void mark_new(struct cluster *cluster, enum folder folder, const char *id, const void *record)
{
    g_hash_table_insert(cluster->commit->dirty[folder], g_strdup(id), pb_pack(record));
    cluster->commit->any_dirty = true;
}

bool record_is_dirty(const struct cluster *cluster, enum folder folder, const char *id)
{
    return g_hash_table_contains(cluster->commit->dirty[folder], id);
}

void mark_unreadable(struct cluster *cluster, enum folder folder, const char *id)
{
    string_set_add(cluster->commit->unreadable[folder], id);
}

bool record_is_unreadable(const struct cluster *cluster, enum folder folder, const char *id)
{
    return g_hash_table_contains(cluster->commit->unreadable[folder], id);
}

bool owner_is_unreadable(const struct cluster *cluster, const Fs__ProcessId *id)
{
    return record_is_unreadable(cluster, id->driver ? FOLDER_DRIVERS : FOLDER_APPS, id->owner);
}

void send_after_commit(struct cluster *cluster, link_id link, const void *body)
{
    if (link != NO_LINK)
        traffic_send(&cluster->commit->for_next, link, message_pack(body, 0, &cluster->epoch));
}
