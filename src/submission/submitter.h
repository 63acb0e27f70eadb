/* submitter.h - which of the variables that come with a driver describe the submitter's machine.
 *
 * In cluster mode, spark-submit sends its whole environment over RPC, and its SPARK_* variables
 * over REST. On a worker, some of those would replace the worker's own with wrong values. */
#pragma once

#include "proto/codec.h"

/* Whether the variable @name is an address of the submitter's, which is wrong on every worker. */
bool variable_is_submitters_address(const char *name);

/* Whether the variable @name, which spark-submit has sent with @command, must not reach the driver.
 * Only the command's Java options are read. */
bool variable_stays_with_submitter(const char *name, const Fs__Command *command);
