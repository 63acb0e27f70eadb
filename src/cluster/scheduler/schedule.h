/* schedule.h - which driver and which executor goes to which worker, exactly as in Spark's Master.
 *
 * Waiting drivers go first and then apps, each oldest first. One that fits nowhere is skipped, and
 * does not hold up those behind it.
 *
 * When a pass ends, nothing that still waits fits anywhere. So the next pass needs to try it only
 * on the workers that have changed since, which are the cluster's new_offers. */
#pragma once

#include "cluster/state/cluster.h"

/* Does nothing unless the leader is ALIVE, and a change has set needs_scheduling. */
void schedule(struct cluster *cluster);

/* Whether as many drivers run as spark.deploy.maxDrivers allows. */
bool drivers_are_at_their_limit(const struct cluster *cluster);
