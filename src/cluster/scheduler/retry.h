/* retry.h - has work that failed on one worker tried on another.
 *
 * The worker is excluded only if another could run that work, and only for a while. So a cluster of
 * one worker behaves as Spark's does, and no exclusion makes work wait for ever. */
#pragma once

#include "cluster/state/app.h"
#include "cluster/state/driver.h"

/* An executor of @demand has failed on @worker soon after its launch. */
void retry_executor_elsewhere(struct demand *demand, const struct worker *worker);

/* If @end says that the driver could not be started, and another worker is to try, queues it again
 * and returns true. The caller then frees its booking. */
bool retry_driver_elsewhere(struct driver *driver, const Fs__ProcessStatus *end);
