/* stopwatch.h - times the master's decisions from outside, since they read no clock. */
#pragma once

#include "cluster/master.h"
#include "master/pages/site.h"

/* All zeros is a new one. */
struct stopwatch {
    struct master_meters meters;
    uint64_t scheduling_passes;
    int64_t step_began_us;
    int64_t commit_began_us;
    int64_t recovery_began_us; /* 0 unless it goes on */
};

/* These two go around each call that gives the master an event. @event is NULL unless that comes
 * from the store, and @effects have yet to be carried out. */
void stopwatch_begin_step(struct stopwatch *watch, const struct store_event *event);
void stopwatch_end_step(struct stopwatch *watch, const struct master *master,
                        const struct master_effects *effects);
