/* process_builder.h - works out a process's folder, arguments and environment, as Spark's
 * CommandUtils.buildProcessBuilder does. No I/O. */
#pragma once

#include "runner/launch_request.h"

struct process_builder {
    const Fs__Process *process; /* borrowed from the launch request */
    char *folder;
    char *jar;            /* where the driver's jar goes; NULL if it has none */
    char *resources_file; /* where the resources' JSON goes; NULL if it needs none */
    GStrv arguments;      /* for a JVM, the arguments of its main class */
    GStrv java_options;
    GStrv environment;
};

/* @inherited is the worker's environment. @scala_version, such as "2.13", may be NULL. */
struct process_builder *process_builder_new(const struct launch_request *request, char **inherited,
                                            const char *scala_version, GError **error);

void process_builder_free(struct process_builder *builder);

/* The process's resources, as Spark reads them from a file. */
char *process_builder_resources_json(const struct process_builder *builder);

/* The lines that Spark writes at the top of the stderr of a JVM that runs @argv. */
char *process_builder_log_header(const struct process_builder *builder, char **argv,
                                 const char *redaction_regex, GError **error);
