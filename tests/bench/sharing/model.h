/* model.h - a real master's decisions, among modelled workers and jobs, on a simulated clock.
 *
 * The store commits at once, and a worker starts and ends a process at once. A job is a number of
 * equal tasks, and each of its executors runs one at a time. As in Spark, a warned executor takes
 * no new task, and the task of a killed one starts again.
 *
 * The model is also built against the last commit before queues, to compare with it. So it must do
 * without whatever the master has gained since. */
#pragma once

#include "base/agenda.h"
#include "cluster/master.h"

enum {
    WORKERS = 500,
    WORKER_CORES = 8,
    MEMORY_PER_CORE_MB = 4096,
};

struct job {
    /* The caller sets these. */
    char queue[32];
    int priority;
    int executors;
    int executor_cores;
    int executor_memory_mb;
    int tasks;
    int64_t task_ms;
    void (*on_end)(struct job *job);
    void *owner;

    int64_t submitted_ms;
    int64_t first_launch_ms; /* or NEVER */

    struct model *model;
    link_id link;
    char *id;
    int unfinished_tasks;
    GPtrArray *launched; /* its executors, by number */
};

struct meters {
    int64_t cpu_ns; /* within the master */
    int64_t longest_step_ns;
    uint64_t launches;
    uint64_t preemptions;
    double finished_core_ms; /* of the tasks that were not lost */
};

struct model {
    struct instant now;
    struct agenda agenda;
    struct meters meters;

    struct settings *settings;
    struct master_effects effects;
    struct master *master;
    GPtrArray *jobs; /* by link */

    /* A load that has peers of its own sets these. */
    void (*receive)(struct model *model, link_id link, const Fs__Message *message);
    void *owner;
    GHashTable *stored[FOLDER_COUNT]; /* packed records by id, or NULL to keep none */
};

/* A leader with no workers. */
struct model *model_new_empty(void);

/* @queue_file may be NULL. */
struct model *model_new(const char *queue_file);
void model_free(struct model *model);

/* Submits a copy of @job, which the model owns. */
void model_submit(struct model *model, const struct job *job);
void model_run(struct model *model, int64_t ms);

/* Delivers messages, and lets the master go on, until it has nothing to do at the present time. */
void model_settle(struct model *model);

void model_send(struct model *model, link_id link, const void *body);
void model_reload(struct model *model);
void model_apply_queue_file(struct model *model, const char *text);

/* Replaces the master by a standby that has read nothing. */
void model_restart(struct model *model, unsigned records_per_step);

/* Completes @event as an election that brings no records, and runs until the standby leads. */
void model_elect(struct model *model, struct store_event event);
