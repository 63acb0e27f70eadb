/* clock.h - simulated time, and the queue of all that is yet to happen.
 * An alarm is a member of the thing that it serves. Those due together ring in a random order. */
#pragma once

#include <glib.h>

#include "base/instant.h"
#include "world/rng.h"

struct clock {
    int64_t now_ms;
    GPtrArray *heap; /* of struct alarm, soonest first */
    struct rng *rng;
    uint64_t last_queued; /* the rank that alarm_queue() gave last */
};

struct alarm {
    struct clock *clock;
    struct node *node; /* on whose behalf it rings, if anyone's */
    void (*ring)(void *owner);
    void *owner;

    int64_t due_ms;
    uint64_t rank; /* decides among those that are due together */
    bool queued;   /* it is overdue, and waits for its busy process */
    unsigned slot; /* its index in the heap, plus one; 0 unless it is set */
};

void clock_init(struct clock *clock, struct rng *rng);
void clock_clear(struct clock *clock);

/* Moves on to the next alarm and returns it, no longer set; or to @until_ms, and returns NULL. */
struct alarm *clock_advance(struct clock *clock, int64_t until_ms);

/* These replace whatever @alarm was set to. */
void alarm_set_at(struct alarm *alarm, int64_t due_ms);
void alarm_set_in(struct alarm *alarm, int64_t delay_ms);
void alarm_cancel(struct alarm *alarm);

/* Puts off an alarm that is due until its process is free, at @free_ms. Queued alarms ring in the
 * order in which they fell due, so one that is set again when it rings waits for all the others.
 * That is how libevent serves sockets and timers: each has one turn in each round of the loop. */
void alarm_queue(struct alarm *alarm, int64_t free_ms);

/* A parked alarm waits for a pause or a cut to end. Whoever ends one retries all parked alarms. */
void alarm_park(struct alarm *alarm);
void clock_retry_parked(struct clock *clock);

static inline bool alarm_is_set(const struct alarm *alarm)
{
    return alarm->slot != 0;
}
