/* worker_reports.h - what a registered worker sends: heartbeats, and the states of its processes.
 */
#pragma once

#include "cluster/state/worker.h"

/* Starts the worker's timeout afresh. */
void worker_on_heard(struct worker *worker);

/* Makes it UNKNOWN until it is heard again. Its timeout runs on. */
void worker_on_silent(struct worker *worker);

/* If @status is an end, frees the process's booking and acknowledges the end. */
void worker_apply_report(struct worker *worker, const Fs__ProcessId *id,
                         const Fs__ProcessStatus *status);

/* Logs the event for a worker whose problem has come, changed or gone. */
void worker_log_health(const struct worker *worker);
