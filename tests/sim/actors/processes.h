/* processes.h - stands in for the runner, under a worker of either kind. While there are faults,
 * processes start, fail to, succeed and crash at random. After that they start, and run on. */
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

/* They end with their worker, and nobody is told. */
void processes_clear(struct processes *processes);

/* @launch holds LaunchExecutor or LaunchDriver. */
void processes_launch(struct processes *processes, const Fs__Message *launch, bool late);
void processes_kill(struct processes *processes, const Fs__ProcessId *id);
