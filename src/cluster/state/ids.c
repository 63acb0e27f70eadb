#include "cluster/state/ids.h"

#include <time.h>

#include "base/id_pattern.h"
#include "cluster/state/commit.h"
#include "cluster/state/history.h"

/* If the counters' record was unreadable, they were worked out from the live apps and drivers
 * alone, so they can hit the id of one that has ended or whose record is unreadable too. */
static bool is_taken(const struct cluster *cluster, const char *id)
{
    return history_find(cluster, id) || record_is_unreadable(cluster, FOLDER_HISTORY, id) ||
           record_is_unreadable(cluster, FOLDER_APPS, id) ||
           record_is_unreadable(cluster, FOLDER_DRIVERS, id);
}

static char *new_id(struct cluster *cluster, const char *pattern, uint64_t *counter)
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

char *new_application_id(struct cluster *cluster)
{
    return new_id(cluster, cluster->settings->app_id_pattern, &cluster->next_app);
}

char *new_driver_id(struct cluster *cluster)
{
    return new_id(cluster, cluster->settings->driver_id_pattern, &cluster->next_driver);
}
