/* module_flags.h - the JVM options without which Spark fails, or runs worse, on Java 17 and later.
 *
 * Executors get them from their driver, and a driver in client mode from spark-submit. Nobody gives
 * them to a driver in cluster mode, so we do when it is launched and its Spark is known. */
#pragma once

#include "proto/codec.h"

/* Whether @command runs a user's class inside Spark's wrapper, as cluster mode does. */
bool command_is_spark_driver(const Fs__Command *command);

/* @command's Java options. A driver's come after the flags, so that they can override those. */
GStrv java_options_with_module_flags(const Fs__Command *command, bool is_spark_4);
