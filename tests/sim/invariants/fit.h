/* fit.h - checks the scheduler by brute force: is anything waiting that could be running? */
#pragma once

#include "invariants/ledger.h"

struct need {
    int32_t cores;
    int32_t memory_mb;
    int32_t gpus;
    bool is_spark; /* a Spark JVM, which is all that a stock worker can run */
};

/* With @unclaimed, what is kept for waiting work does not count as room. */
bool has_room(const Fs__WorkerSummary *worker, const struct need *need, bool unclaimed);

/* Whether a deadline or a decommission takes its executors. */
bool is_emptied(const Fs__WorkerSummary *worker);

/* @snapshot must list every live worker, with what it really has free. */
bool all_that_fits_runs(const struct world *world, const Fs__MasterStateResponse *snapshot,
                        GError **error);

/* Whether @run counts towards its app's targets. */
bool serves_demand(const Fs__MasterStateResponse *snapshot, const struct run *run);

/* Whether it may be given the simulation's Spark work. */
bool has_our_spark(const Fs__WorkerDescription *worker);

int32_t count_gpus(const Fs__Allocation *allocation);
