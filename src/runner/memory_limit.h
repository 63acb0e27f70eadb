/* memory_limit.h - how much memory the process tree of an executor or a driver may use. No I/O.
 *
 * A JVM books only its heap, so it gets on top of that what Spark would ask of YARN or Kubernetes:
 * the overhead, and for an executor its off-heap and PySpark memory. Any other program gets what it
 * has booked. */
#pragma once

#include "proto/codec.h"

/* @order is a LaunchExecutor or a LaunchDriver. Fails if the job has a setting that is not valid.
 */
bool memory_limit_of(const Fs__Message *order, int64_t *limit_mb, GError **error);
