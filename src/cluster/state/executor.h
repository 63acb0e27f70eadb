/* executor.h - the life of a booking that serves an app.
 *
 * An app hears of each end at least once: the end is stored with the app until a native one
 * acknowledges it, or a Spark driver has a link to be told on. */
#pragma once

#include "cluster/state/app.h"

void launch_executor(const struct demand *demand, struct worker *worker, const struct need *need);

/* Gives a restored booking back to its app, if the app still counts on it. */
void executor_restore(struct booking *booking);

/* After an end the booking no longer serves the app, and the caller releases it. */
void executor_on_status(struct booking *booking, const Fs__ProcessStatus *status);

/* Its worker has just been decommissioned. It runs on. */
void executor_on_decommissioned(struct booking *booking);

/* Takes the executor from its app and orders it killed. The app is not told. */
void executor_dismiss(struct booking *booking, const Fs__ProcessStatus *end);

/* Kills those of @ids that the app has, at its own request. */
void executors_kill(struct app *app, const uint32_t *ids, size_t count);

/* Tells an app that has returned what it may have missed. */
void executors_retell(struct app *app);

void executor_forget_end(struct app *app, uint32_t id);
