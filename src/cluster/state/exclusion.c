#include "cluster/state/exclusion.h"

enum {
    /* The scheduler reads the list for each worker that it tries, so only the latest are kept. */
    MAX_EXCLUDED = 32
};

void exclusions_add(struct exclusions *exclusions, const struct worker *worker)
{
    if (!exclusions->worker_ids)
        exclusions->worker_ids = g_ptr_array_new_with_free_func(g_free);
    GPtrArray *ids = exclusions->worker_ids;
    if (g_ptr_array_find_with_equal_func(ids, worker->description->id, g_str_equal, NULL))
        return;
    if (ids->len == MAX_EXCLUDED)
        g_ptr_array_remove_index(ids, 0);
    g_ptr_array_add(ids, g_strdup(worker->description->id));
}

void exclusions_clear(struct exclusions *exclusions)
{
    timer_cancel(&exclusions->expiry);
    g_clear_pointer(&exclusions->worker_ids, g_ptr_array_unref);
}
