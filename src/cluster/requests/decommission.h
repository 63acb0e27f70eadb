/* decommission.h - the three ways in which a live worker comes to get no new work.
 *
 * It is stopping, and ends what it runs. It is decommissioned, for good, and its executors' apps
 * are told to move off it. Or it is drained, until that is undone, and nobody is told. */
#pragma once

#include "cluster/state/worker.h"

/* May be repeated, which reminds the worker. */
void decommission_worker(struct worker *worker);

void retirement_on_stopping(const struct request *request);
void retirement_on_decommissioning(const struct request *request);
void retirement_on_hosts(const struct request *request,
                         const Fs__DecommissionWorkersOnHosts *message);
void retirement_on_drain(const struct request *request, const Fs__RequestDrain *message);
