/* claim.h - room on a worker that is kept for one executor or driver, until enough is free.
 *
 * Nothing else is launched into claimed room, and it counts against the caps of the job's queue.
 * Claims are not stored. The next leader makes them again from the warnings, which are. */
#pragma once

#include "cluster/state/job.h"

struct claim {
    struct waiter *waiter;
    struct worker *worker;
    struct amounts size;
    bool is_hold;       /* it waits for processes to end by themselves, and preempts none */
    int64_t expires_ms; /* by the cluster's clock */
    GList node;
    GList job_node;
};

/* The cluster owns the claim. */
void claim_add(const struct claim *claim);
void claim_drop(struct claim *claim);

/* @claims are a job's, or the cluster's. */
void claims_drop(GQueue *claims);
void claims_drop_on_worker(const struct worker *worker);

/* Drops those whose waiters no longer wait, except in a job that has only paused. Returns whether
 * there were any. */
bool claims_drop_unwanted(struct cluster *cluster);
