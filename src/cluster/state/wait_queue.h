/* wait_queue.h - what waits for room on a worker, in the order in which it is served.
 *
 * Waiters that need the same share a queue. If the head of a queue fits nowhere, neither does any
 * waiter behind it. So the scheduler looks at the heads alone, and its work grows with the number
 * of different needs, not with the number of waiters. */
#pragma once

#include "cluster/state/need.h"

struct wait_queues {
    GHashTable *by_need;
    GSequence *heads; /* the first waiter of each queue, oldest first */
    unsigned waiters;
};

struct wait_queue {
    struct wait_queues *all;
    char *need;         /* as text; its key in by_need */
    GSequence *waiters; /* oldest first; never empty */
    GSequenceIter *head;
    uint64_t no_room_in_pass; /* the last pass of the scheduler that found it no room, or 0 */
};

/* The first member of whatever waits. Its owner sets the two numbers that give its order. */
struct waiter {
    uint64_t sequence;
    uint32_t profile_id;
    struct wait_queue *queue; /* NULL unless it waits */
    GSequenceIter *entry;
};

void wait_queues_init(struct wait_queues *all);

/* Every waiter must have left. */
void wait_queues_clear(struct wait_queues *all);

void wait_queue_join(struct wait_queues *all, struct waiter *waiter, const struct need *need);

/* Does nothing unless it waits. */
void wait_queue_leave(struct waiter *waiter);

/* The oldest head that is younger than @after, or the oldest of all if that is NULL. Returns NULL
 * if there is none. @after need not wait any more. */
void *wait_queues_next(const struct wait_queues *all, const struct waiter *after);
