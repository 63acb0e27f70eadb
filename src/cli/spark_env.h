/* spark_env.h - loads the spark-env.sh that FIRESTEEL_SPARK_ENV names. It is a script, and may set
 * limits as well as variables. So this process becomes a bash that sources it, and then becomes
 * this program again, with the same process id. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* @argv starts at the command's name. Returns only if there is nothing to load, or on failure. */
bool spark_env_load(char **argv, GError **error);
