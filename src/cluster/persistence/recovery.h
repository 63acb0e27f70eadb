/* recovery.h - a new leader waits for the peers in its restored books to come back. Workers correct
 * the books as they register. */
#pragma once

#include "cluster/state/cluster.h"

/* The cluster becomes RECOVERING, and its clock starts at @now. */
void begin_recovery(struct cluster *cluster, struct instant now);

/* The cluster becomes ALIVE here, or when its grace has passed. */
void complete_recovery_if_all_answered(struct cluster *cluster);
