#include "cluster/state/wait_queue.h"

#include "base/collections.h"

void wait_queues_init(struct wait_queues *all)
{
    *all = (struct wait_queues){.by_need = g_hash_table_new(g_str_hash, g_str_equal)};
}

void wait_queues_clear(struct wait_queues *all)
{
    g_hash_table_unref(all->by_need);
}

static int compare_waiters(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return compare_ages(&((const struct waiter *)a)->age, &((const struct waiter *)b)->age);
}

/* Two needs that give the same text fit on the same workers. */
static char *need_as_text(const struct need *need)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%d %d %d %" G_GUINT64_FORMAT, need->cores, need->memory_mb, need->spark,
                    need->secret_id);
    for (size_t i = 0; i < need->n_resources; i++) {
        const Fs__ResourceAmount *resource = need->resources[i];
        g_string_append_printf(text, " %d %zu:%s", resource->amount, strlen(resource->name),
                               resource->name);
    }
    if (need->spark)
        g_string_append_printf(text, "/%d %zu:%s %zu:%s", need->suits_stock_workers,
                               strlen(need->release.dialect), need->release.dialect,
                               strlen(need->release.version), need->release.version);
    for (unsigned i = 0; need->excluded && i < need->excluded->len; i++)
        g_string_append_printf(text, "\n%s", (char *)need->excluded->pdata[i]);

    /* A stock worker that still runs an old copy of a driver cannot take that one driver. */
    if (need->suits_stock_workers && need->relaunched_driver)
        g_string_append_printf(text, "/%s", need->relaunched_driver);
    return g_string_free(text, FALSE);
}

static struct waiter *first_waiter(const struct wait_queue *queue)
{
    return g_sequence_get(g_sequence_get_begin_iter(queue->waiters));
}

static void insert_head(struct wait_queue *queue)
{
    queue->head.age = first_waiter(queue)->age;
    queue->head.size = queue->tried ? queue->size : (struct amounts){0};
    treap_insert(&queue->all->heads, &queue->head);
}

static struct wait_queue *queue_new(struct wait_queues *all, char *key, const struct need *need)
{
    struct wait_queue *queue = g_new(struct wait_queue, 1);
    *queue = (struct wait_queue){.all = all,
                                 .need = key,
                                 .waiters = g_sequence_new(NULL),
                                 .size = {need->cores, need->memory_mb, 0}};
    for (size_t i = 0; i < need->n_resources; i++)
        queue->size.resources += need->resources[i]->amount;
    g_hash_table_insert(all->by_need, key, queue);
    return queue;
}

static void queue_free(struct wait_queue *queue)
{
    g_hash_table_remove(queue->all->by_need, queue->need);
    g_sequence_free(queue->waiters);
    g_free(queue->need);
    g_free(queue);
}

void wait_queue_join(struct wait_queues *all, struct waiter *waiter, const struct need *need)
{
    g_autofree char *key = need_as_text(need);
    struct wait_queue *queue = g_hash_table_lookup(all->by_need, key);
    if (queue)
        treap_remove(&all->heads, &queue->head);
    else
        queue = queue_new(all, g_steal_pointer(&key), need);
    all->waiters++;
    waiter->queue = queue;
    waiter->entry = g_sequence_insert_sorted(queue->waiters, waiter, compare_waiters, NULL);
    insert_head(queue);
}

void wait_queue_leave(struct waiter *waiter)
{
    struct wait_queue *queue = g_steal_pointer(&waiter->queue);
    if (!queue)
        return;
    treap_remove(&queue->all->heads, &queue->head);
    queue->all->waiters--;
    g_clear_pointer(&waiter->entry, g_sequence_remove);
    if (g_sequence_is_empty(queue->waiters))
        queue_free(queue);
    else
        insert_head(queue);
}

void wait_queue_mark_tried(struct wait_queue *queue)
{
    treap_remove(&queue->all->heads, &queue->head);
    queue->tried = true;
    insert_head(queue);
}

void *wait_queues_next(const struct wait_queues *all, const struct waiter *after,
                       const struct amounts *limit)
{
    const struct treap *head = treap_next(all->heads, after ? &after->age : NULL, limit);
    return head ? first_waiter((const struct wait_queue *)head) : NULL;
}
