/* adoption.h - takes the first list of a worker whose record says that its processes are unknown.
 * Any other worker is told to kill what we have not booked there. */
#pragma once

#include "cluster/state/worker.h"

/* Books each process that belongs to a live app or driver, and gives it to that owner. The others
 * are left for the caller. */
void adopt_processes(struct worker *worker, Fs__Process *const *processes, size_t count);
