/* recovery.h - a new leader is RECOVERING while it waits for the stored workers and apps to come
 * back. It schedules nothing until then, because each worker's list may change what is free. */
#pragma once

#include "cluster/state/cluster.h"

/* The cluster becomes RECOVERING, and its clock starts at @now. */
void begin_recovery(struct cluster *cluster, struct instant now);

/* The cluster becomes ALIVE here, or else when spark.firesteel.recoveryGrace has passed. */
void complete_recovery_if_all_answered(struct cluster *cluster);
