#include "cluster/state/wait_queue.h"

#include "base/collections.h"

void wait_queues_init(struct wait_queues *all)
{
    *all = (struct wait_queues){
        .by_need = g_hash_table_new(g_str_hash, g_str_equal),
        .heads = g_sequence_new(NULL),
    };
}

void wait_queues_clear(struct wait_queues *all)
{
    g_sequence_free(all->heads);
    g_hash_table_unref(all->by_need);
}

static int compare_waiters(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    const struct waiter *left = a;
    const struct waiter *right = b;
    return left->sequence == right->sequence ? COMPARE(left->profile_id, right->profile_id)
                                             : COMPARE(left->sequence, right->sequence);
}

/* Two needs that give the same text fit on the same workers. */
static char *need_as_text(const struct need *need)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%d %d %d", need->cores, need->memory_mb, need->spark);
    for (size_t i = 0; i < need->n_resources; i++) {
        const Fs__ResourceAmount *resource = need->resources[i];
        g_string_append_printf(text, " %d %zu:%s", resource->amount, strlen(resource->name),
                               resource->name);
    }
    if (need->dialect)
        g_string_append_printf(text, "/%s", need->dialect);

    /* A stock worker that still runs an old copy of a driver cannot take that one driver. */
    if (need->dialect && need->relaunched_driver)
        g_string_append_printf(text, "/%s", need->relaunched_driver);
    return g_string_free(text, FALSE);
}

/* To be called when a waiter has joined or left. Frees the queue if it is empty. */
static void update_head(struct wait_queue *queue)
{
    g_clear_pointer(&queue->head, g_sequence_remove);
    if (!g_sequence_is_empty(queue->waiters)) {
        struct waiter *first = g_sequence_get(g_sequence_get_begin_iter(queue->waiters));
        queue->head = g_sequence_insert_sorted(queue->all->heads, first, compare_waiters, NULL);
        return;
    }
    g_hash_table_remove(queue->all->by_need, queue->need);
    g_sequence_free(queue->waiters);
    g_free(queue->need);
    g_free(queue);
}

void wait_queue_join(struct wait_queues *all, struct waiter *waiter, const struct need *need)
{
    g_autofree char *key = need_as_text(need);
    struct wait_queue *queue = g_hash_table_lookup(all->by_need, key);
    if (!queue) {
        queue = g_new(struct wait_queue, 1);
        *queue = (struct wait_queue){
            .all = all, .need = g_steal_pointer(&key), .waiters = g_sequence_new(NULL)};
        g_hash_table_insert(all->by_need, queue->need, queue);
    }
    all->waiters++;
    waiter->queue = queue;
    waiter->entry = g_sequence_insert_sorted(queue->waiters, waiter, compare_waiters, NULL);
    update_head(queue);
}

void wait_queue_leave(struct waiter *waiter)
{
    if (!waiter->queue)
        return;
    waiter->queue->all->waiters--;
    g_clear_pointer(&waiter->entry, g_sequence_remove);
    update_head(g_steal_pointer(&waiter->queue));
}

void *wait_queues_next(const struct wait_queues *all, const struct waiter *after)
{
    GSequenceIter *next = after
                              ? g_sequence_search(all->heads, (void *)after, compare_waiters, NULL)
                              : g_sequence_get_begin_iter(all->heads);
    return g_sequence_iter_is_end(next) ? NULL : g_sequence_get(next);
}
