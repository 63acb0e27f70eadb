/* schedule.h - who gets which worker: Spark Standalone's placements, exactly.
 *
 * Queued drivers go first, then apps, each oldest first. One that does not fit is passed over, and
 * holds up nobody. After a pass nothing that waits fits anywhere, so the next one shows what has
 * waited only the workers that have changed. */
#pragma once

#include "cluster/state/app.h"

void schedule(struct cluster *cluster);

bool drivers_are_at_their_limit(const struct cluster *cluster);

/* Orders two workers by the selection policy of @cluster. */
int compare_offers(const void *a, const void *b, void *cluster);
