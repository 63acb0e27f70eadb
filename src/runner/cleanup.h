/* cleanup.h - one clean-up of the work folder and the scratch roots, in a child that may block.
 *
 * It deletes only what a worker made: folders with a stderr log, and scratch folders of ours. It
 * spares what is claimed (see folder.h), and the apps and drivers that it is told are not over. */
#pragma once

#include "settings/settings.h"

#define CLEANUP_LABEL "--clean-up"

/* Returns a descriptor to be the child's stdin, or -1. @active_ids holds the ids to spare. */
int cleanup_write_input(const struct settings *settings, char **active_ids, GError **error);

/* The main function of `firesteel shepherd CLEANUP_LABEL`. */
int cleanup_main(void);

/* Deletes the scratch folders of workers that have died. */
void cleanup_scratch_dirs(const struct settings *settings);
