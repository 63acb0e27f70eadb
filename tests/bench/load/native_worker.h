/* native_worker.h - plays one Firesteel worker, with the real agent and links. Only the runner is
 * missing: its executors start and end at once. It is never freed. */
#pragma once

#include "settings/settings.h"
#include "tests/bench/load/peer.h"

struct native_worker;

/* Starts to dial the masters of @settings, which must outlive it. */
struct native_worker *native_worker_start(struct peer_group *group, const struct settings *settings,
                                          int cores);

/* A silent worker keeps its links, but sends no heartbeats. */
void native_worker_set_silent(struct native_worker *worker, bool silent);
