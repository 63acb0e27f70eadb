/* review.h - while work waits in a queue, compares what each job has with its fair share, and makes
 * room for those that have been under it for too long: by preemption, or by holding a worker.
 *
 * A review looks at the whole cluster. So a small cluster has one before each pass of the
 * scheduler, and a large one less often: with thousands of jobs, every 10 s. */
#pragma once

#include "cluster/state/cluster.h"

/* Does nothing without a queue file. */
void review_if_due(struct cluster *cluster);

/* A new leader goes on with the preemptions that the last one began. */
void resume_preemptions(struct cluster *cluster);
