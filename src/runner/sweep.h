/* sweep.h - one clean-up of the work folder and the scratch roots, in a child that may block.
 *
 * It deletes only what a worker made: folders with a stderr log, and scratch folders of ours. It
 * spares what is claimed (see folder.h), and the apps and drivers that it is told are not over. */
#pragma once

#include "settings/settings.h"

#define SWEEP_LABEL "--clean-up"

/* Returns a descriptor to be the child's stdin, or -1. @spared holds the ids to spare. */
int sweep_write_input(const struct settings *settings, char **spared, GError **error);

/* The main function of `firesteel shepherd SWEEP_LABEL`. */
int sweep_main(void);

/* Deletes the scratch folders of workers that have died. */
void sweep_scratch(const struct settings *settings);
