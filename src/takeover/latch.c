#include "takeover/latch.h"

#include <string.h>

#define LOCK_NAME "latch-"
#define OUR_PREFIX "firesteel-"

char *latch_node_prefix(uint64_t process_id)
{
    return g_strdup_printf(OUR_PREFIX "%016" G_GINT64_MODIFIER "x-" LOCK_NAME, process_id);
}

static const char *sort_key(const char *name)
{
    const char *lock = g_strrstr(name, LOCK_NAME);
    return lock ? lock + strlen(LOCK_NAME) : name;
}

void latch_update(struct latch *latch, char *const *names, size_t count, uint64_t process_id)
{
    latch_clear(latch);
    g_autofree char *own_prefix = latch_node_prefix(process_id);
    const char *first = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!first || strcmp(sort_key(names[i]), sort_key(first)) < 0)
            first = names[i];
        if (g_str_equal(names[i], LATCH_BARRIER))
            latch->has_barrier = true;
        else if (!g_str_has_prefix(names[i], OUR_PREFIX))
            latch->spark_masters++;
        else if (!latch->own && g_str_has_prefix(names[i], own_prefix))
            latch->own = g_strdup(names[i]);
    }
    if (first && g_str_has_prefix(first, OUR_PREFIX))
        latch->first_of_ours = g_strdup(first);
}

void latch_clear(struct latch *latch)
{
    g_free(latch->own);
    g_free(latch->first_of_ours);
    *latch = (struct latch){0};
}
