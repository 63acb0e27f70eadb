/* job.h - an app or a driver as the queues see it: its queue, its priority and what it uses. */
#pragma once

#include "cluster/state/booking.h"

/* A member of each app and driver, whose record owns the strings. */
struct job {
    struct cluster *cluster;
    const char *id;
    const char *user;
    uint64_t sequence;
    int64_t submitted_ms;
    bool is_driver;

    Fs__QueueChoice *choice; /* owned; with a queue file, it names the queue that the job is in */
    struct queue *queue;     /* a leaf */
    struct amounts used;
    bool runs; /* it counts against max.apps */

    /* These are set by the scheduler's reviews. */
    double fair_cores;
    int64_t starved_since_ms; /* waiting under its fair share, by the cluster's clock; or NEVER */
    int64_t next_plan_ms;     /* no preemption is sought for it before this */
    GQueue claims;
};

/* Puts the job into the queue that @choice leads to. It must not wait, run or use anything. */
void job_choose(struct job *job, const Fs__QueueChoice *choice);

/* The result borrows from @job. */
Fs__QueueChoice *job_shown_choice(const struct job *job);

/* Sets how @booking counts against the job's queue, and whether it adds to the stored usage. */
void job_set_charge(struct job *job, struct booking *booking, enum charge charge);
void job_set_runs(struct job *job, bool runs);

/* What a process of the job counts against caps, if it holds @on_worker. */
struct amounts job_amounts(const struct job *job, struct amounts on_worker);

/* Has @waiter wait for processes of @need, or corrects its rank if it waits already. @starts says
 * that the next one would make the job run. */
void job_wait(struct job *job, struct waiter *waiter, const struct need *need, bool starts);

/* To be called at the job's first launch. */
void job_count_start(const struct job *job);
