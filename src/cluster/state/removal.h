/* removal.h - an app ends or a worker is lost, and all that depends on it is told. */
#pragma once

#include "cluster/state/app.h"

/* Kills its executors, moves it to the history and frees it. */
void remove_application(struct app *app, Fs__AppState state, const char *why);

/* Removes the apps that executor.c has marked as failed. */
void remove_failed_applications(struct cluster *cluster);

/* Declares a worker DEAD whose process is known to be gone, and all that it ran lost. It stays in
 * the lists for spark.dead.worker.persistence timeouts. It may be DEAD from a timeout already.
 *
 * A worker that only times out may come back, so two things are kept for it, in the store too: its
 * drain, until that is undone, and each driver whose launch it has not confirmed, until it leaves
 * the lists. Its list of processes will say whether such a driver may run elsewhere. */
void remove_worker(struct worker *worker, const char *why);

/* Starts the time after which a DEAD worker leaves the lists. */
void worker_start_expiry(struct worker *worker);

/* @peer's address refuses dials, or another process answers there. That proves the peer gone if the
 * address has once answered as this peer, and it is then removed. */
void on_address_lost(struct peer *peer, const char *why);

/* Removes @peer after @timeout_ms, unless it attaches or this is called again. */
void peer_start_timeout(struct peer *peer, int64_t timeout_ms);
