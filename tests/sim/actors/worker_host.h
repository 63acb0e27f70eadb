/* worker_host.h - the real worker agent, over simulated processes. */
#pragma once

#include "world/world.h"

void worker_host_start(struct machine *machine);

/* Kills the worker's process. If it has an orphan timeout, its processes run on, and it adopts them
 * unless @gap_ms is too long. */
void worker_host_restart(struct node *node, int64_t gap_ms);
