/* health.h - finds out what a worker can launch: whether its folders can be written, whether it has
 * Java, and which releases of Spark it has.
 *
 * A finding is an Fs__WorkerDescription with only the fields that worker_set_health() copies. */
#pragma once

#include "proto/codec.h"
#include "settings/settings.h"

#define HEALTH_LABEL "--check-health"

/* It blocks for as long as a disk does. The caller owns the result. */
Fs__WorkerDescription *health_check(const struct settings *settings);

/* The main function of `firesteel shepherd HEALTH_LABEL`. Its stdin holds the packed settings, and
 * its stdout is a file. Before each step it replaces that file's content with the finding that is
 * true if the step hangs, and at the end with the result. */
int health_main(void);
