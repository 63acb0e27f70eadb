/* removal.h - an app ends or a worker is lost, and all that depends on it is told. */
#pragma once

#include "cluster/state/app.h"

/* Kills its executors, moves it to the history and frees it. */
void remove_application(struct app *app, Fs__AppState state, const char *why);

/* Removes the apps that executor.c has marked as failed. */
void remove_failed_applications(struct cluster *cluster);

/* Declares it DEAD, and all that it runs lost. It stays in the lists for a while. */
void remove_worker(struct worker *worker, const char *why);

/* Whichever of the two removes @peer. */
void remove_peer(struct peer *peer, const char *why);

/* Removes @peer after @timeout_ms, unless it attaches or this is called again. */
void peer_start_timeout(struct peer *peer, int64_t timeout_ms);
