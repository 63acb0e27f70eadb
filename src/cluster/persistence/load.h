/* load.h - fills a new leader's empty cluster from the stored records, a few in each step:
 * readPersistedData() and the first half of beginRecovery() in Spark.
 *
 * Every worker and app starts as UNKNOWN, with the bookings that are stored. A record that cannot
 * be read is logged, and never overwritten or removed. The processes that may belong to it are left
 * running. Until the load is complete, no message may reach the cluster and its clock must not run.
 */
#pragma once

#include "cluster/state/cluster.h"

struct load;

/* Keeps a reference to @records. */
struct load *load_new(struct cluster *cluster, GPtrArray *records);
void load_free(struct load *self);

/* Works on up to @count records, and returns whether the load is complete. */
bool load_advance(struct load *self, unsigned count);
