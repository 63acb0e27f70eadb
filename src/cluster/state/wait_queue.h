/* wait_queue.h - what waits for room on a worker, in the order in which it is served.
 *
 * Waiters that need the same share a queue. If the head of a queue fits nowhere, neither does any
 * waiter behind it. So the scheduler looks at the heads alone, and of those that it has tried
 * before, only at the ones that are small enough for what has become free. */
#pragma once

#include "cluster/state/need.h"
#include "cluster/state/treap.h"

struct wait_queues {
    GHashTable *by_need;
    struct treap *heads;
    unsigned waiters;
    /* The scheduler's last pass skipped some of these waiters, so they have not seen its new
     * offers. The next pass must try them on every worker. */
    bool missed_a_pass;
};

struct wait_queue {
    struct treap head; /* its first waiter's age, and its size once it has been tried */
    struct wait_queues *all;
    char *need;         /* as text; its key in by_need */
    GSequence *waiters; /* oldest first; never empty */
    struct amounts size;
    bool tried; /* the scheduler has found no room for it */
};

/* The first member of whatever waits. Its owner sets the age. */
struct waiter {
    struct age age;
    struct wait_queue *queue; /* NULL unless it waits */
    GSequenceIter *entry;
};

void wait_queues_init(struct wait_queues *all);

/* Every waiter must have left. */
void wait_queues_clear(struct wait_queues *all);

void wait_queue_join(struct wait_queues *all, struct waiter *waiter, const struct need *need);

/* Does nothing unless it waits. */
void wait_queue_leave(struct waiter *waiter);

void wait_queue_mark_tried(struct wait_queue *queue);

/* Returns the oldest waiter that heads a queue, is younger than @after, and is either untried or
 * within @limit. Returns NULL if there is none. @after may be NULL, or may have left its queue. */
void *wait_queues_next(const struct wait_queues *all, const struct waiter *after,
                       const struct amounts *limit);
