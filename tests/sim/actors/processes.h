/* processes.h - a model of src/runner, for workers of both kinds. While faults go on, processes
 * start, fail to start, succeed and crash at random. Afterwards they all start and keep running. */
#pragma once

#include "invariants/ledger.h"

struct processes {
    struct worker_facts *worker;
    void (*report)(struct node *node, const Fs__ProcessId *id, const Fs__ProcessStatus *status);
    GPtrArray *running;
};

/* Draws the worker's capacity, and enters it in the ledger. */
void processes_init(struct processes *processes, struct node *node, const char *id,
                    void (*report)(struct node *, const Fs__ProcessId *,
                                   const Fs__ProcessStatus *));

/* Ends all processes without a report, as the death of their worker does. */
void processes_clear(struct processes *processes);

/* @launch holds LaunchExecutor or LaunchDriver. */
void processes_launch(struct processes *processes, const Fs__Message *launch, bool late);
void processes_kill(struct processes *processes, const Fs__ProcessId *id);
