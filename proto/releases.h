/* releases.h - which of a worker's Spark releases runs a job.
 *
 * The leader asks this to place a process, and the worker asks it again to start that process. */
#pragma once

#include "proto/codec.h"

/* A job names its release in this variable of its executors, such as "3.5" or "3.5.5". */
#define RELEASE_VARIABLE "FIRESTEEL_SPARK_VERSION"
#define RELEASE_OPTION "-Dspark.executorEnv." RELEASE_VARIABLE "="

/* What is known of the release that a job needs. Both are borrowed, and empty if unknown. */
struct wanted_release {
    const char *dialect; /* an Endpoint's spark_dialect, or only the Scala version that starts it */
    const char *version; /* the first one, two or all parts of a version */
};

/* @dialect is that of the app's driver. */
struct wanted_release release_for_app(const Fs__ApplicationDescription *app, const char *dialect);
struct wanted_release release_for_driver(const Fs__DriverDescription *driver);

/* The version that a job names itself, or "". */
const char *release_named_by(const Fs__Command *command);

/* The index of the first of @releases that is sure to suit, or else of the first that may. Returns
 * -1 if none can. */
int release_choose(Fs__SparkRelease *const *releases, size_t count, struct wanted_release wanted);

/* Whether a peer that speaks @dialect may be of @version, which is as in struct wanted_release. */
bool dialect_may_be(const char *dialect, const char *version);

/* Such as "Spark 3.4 or 3.5 for Scala 2.12". The caller owns the result. */
char *release_describe(struct wanted_release wanted);

/* "3.5" for "3.5.5". The caller owns the result. */
char *release_minor_version(const char *version);
