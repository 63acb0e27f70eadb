/* submission.h - describes the driver that runs a Spark application in cluster mode. No I/O.
 *
 * A jar's main class runs inside Spark's DriverWrapper. A Python file, or a jar whose manifest
 * names its class, runs through a spark-submit in client mode inside the same wrapper. If the main
 * class is SparkSubmit itself, the arguments are its command line, and name the application. */
#pragma once

#include "proto/codec.h"

/* Borrows all that it points to. All text is UTF-8. Only the master URL is always needed. */
struct submission {
    const char *master_url;       /* names every master, so that the driver outlives a failover */
    const char *resource;         /* a jar or a .py file: a URL, or a path on the workers */
    const char *main_class;       /* with a .py file, ignored if it has no package */
    const char *const *arguments; /* ends with NULL */
    GHashTable *properties;    /* Spark's, from text to text; with the driver's cores and memory */
    GHashTable *environment;   /* from text to text */
    const char *scala_version; /* such as "2.13"; a worker must match to run it */
    const char *spark_version; /* as in DriverDescription */
    bool from_spark_submit;    /* so the environment is the submitter's own */
};

/* Whether it names a .py file, ignoring any query in a URL. @resource may be NULL. */
bool resource_is_python(const char *resource);

/* The caller owns the result. An error names the property that is wrong. */
Fs__DriverDescription *submission_describe(const struct submission *submission, GError **error);
