/* register_worker.h - a worker registers, and its bookings are made to agree with what it runs.
 *
 * The worker is the truth about its processes. One of ours lists them as it registers, with every
 * end that no leader has acknowledged. A stock worker lists them each time that it is told who
 * leads, and forgets their ends. */
#pragma once

#include "cluster/state/worker.h"

void roll_call_on_register(const struct request *request, const Fs__RegisterWorker *registration);
void roll_call_on_stock_list(const struct request *request, const char *worker_id,
                             Fs__Process *const *processes, size_t count);
