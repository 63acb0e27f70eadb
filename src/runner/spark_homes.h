/* spark_homes.h - a worker's installations of Spark: SPARK_HOME, and then those of
 * spark.firesteel.worker.sparkHomes. These functions read folders, and block for as long as a disk
 * does. */
#pragma once

#include "runner/launch_request.h"

/* The release of each installation that shows one, in that order, as Fs__SparkRelease. The list is
 * empty if the worker has none, or only jars with names that are not Apache's. It is an error if
 * the worker has installations, and none holds jars. */
GPtrArray *spark_homes_read(const struct settings *settings, GError **error);

/* For a JVM, makes the installation that suits it the spark_home of @request's settings, and sets
 * its spark_version. */
bool spark_homes_choose(struct launch_request *request, GError **error);

/* Logs each installation, and warns of those that cannot be used. */
void spark_homes_log(const struct settings *settings);
