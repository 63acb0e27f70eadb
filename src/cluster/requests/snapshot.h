/* snapshot.h - the leader's part of a MasterStateResponse: its lists and totals. */
#pragma once

#include "cluster/state/worker.h"

/* Adds a leader's part to @snapshot, which is an owned message with empty lists. */
void snapshot_fill(Fs__MasterStateResponse *snapshot, const struct cluster *cluster,
                   const Fs__RequestMasterState *request);

/* The caller owns the result. */
Fs__WorkerSummary *snapshot_worker(const struct worker *worker, bool with_processes);
