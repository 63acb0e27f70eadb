/* jvm_command.h - the command line that Spark's worker gives a JVM. */
#pragma once

#include "proto/codec.h"

/* Returns the argument vector that runs @command's main class with a heap of @memory_mb, as
 * Spark's CommandUtils.buildCommandSeq does. Placeholders must have been replaced already.
 * @environment is the job's: the worker's, overlaid with the command's. If its JAVA_HOME holds no
 * Java, the calling process's own JAVA_HOME or PATH is used. A NULL @spark_home is an error.
 * It reads files, so it must not be called in an event loop. */
GStrv jvm_command_line(const Fs__Command *command, int memory_mb, const char *spark_home,
                       char **environment, GError **error);

/* The `java` of the calling process's JAVA_HOME or PATH. The first may not exist. */
char *own_java_program(GError **error);
