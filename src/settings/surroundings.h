/* surroundings.h - warns of what configures Spark's daemons besides their keys, and has no effect
 * here: the start scripts' variables, spark-env.sh and metrics.properties. */
#pragma once

#include "settings/inputs.h"

/* Set by the scripts in deploy/sbin. */
#define SCRIPT_VARIABLE "FIRESTEEL_START_SCRIPT"
/* Names the spark-env.sh to load. */
#define SPARK_ENV_VARIABLE "FIRESTEEL_SPARK_ENV"

/* Fails only if several workers of one host would each start a shuffle service. */
bool surroundings_audit(const struct settings *settings, GError **error);
