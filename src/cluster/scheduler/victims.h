/* victims.h - the executors that could be preempted, in the order in which they should be, and the
 * rules on who may take which. */
#pragma once

#include "cluster/scheduler/shares.h"

struct victim {
    struct booking *booking;
    struct share *share; /* its app's */
    struct amounts size;
    /* What its app gives up, or nothing while it is not chosen. If that is only some of its cores,
     * the app gets a smaller executor back. */
    struct amounts loss;

    /* How far its app and its queue are over their shares, once those before it have gone. */
    double app_excess;
    double queue_excess;
};

/* An array of struct victim: those most over their shares first, and among them the youngest. */
GPtrArray *list_victims(const struct shares *shares);

/* What the job of @claimant may take of @victim, which is nothing if it may not preempt it. It has
 * no use for more than @cores. */
struct amounts allowed_loss(const struct shares *shares, const struct share *claimant,
                            const struct victim *victim, double cores);
