/* cleanup.h - Spark's WorkDirCleanup: deletes old folders from the work folder, and the scratch
 * folders of dead workers. It runs in a child process, because a disk may block.
 *
 * It deletes only what a worker made, which it knows by a stderr log or by SCRATCH_PREFIX. It keeps
 * folders that are locked (see folder.h), and those of apps and drivers that are still active. */
#pragma once

#include "settings/settings.h"

#define CLEANUP_LABEL "--clean-up"

/* Returns a descriptor to be the child's stdin, or -1. @active_ids names the folders to keep. */
int cleanup_write_input(const struct settings *settings, char **active_ids, GError **error);

/* The main function of `firesteel shepherd CLEANUP_LABEL`. */
int cleanup_main(void);

/* Deletes the scratch folders of workers that have died. @local_dirs is the setting. */
void cleanup_scratch_dirs(const char *local_dirs);
