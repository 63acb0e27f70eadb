/* scratch.h - names the folders in which Spark's executors keep shuffle and cache files, and has
 * them deleted. Under each root, the worker claims a folder of its own (see folder.h), in which
 * shepherds make an executor-<uuid> for each app. */
#pragma once

#include <event2/event.h>
#include <glib.h>

#define SCRATCH_PREFIX "firesteel-scratch-"

struct scratch;

/* @local_dirs holds the roots, absolute and separated by commas. */
struct scratch *scratch_new(struct event_base *base, const char *local_dirs);

/* Blocks until every folder is deleted. */
void scratch_free(struct scratch *scratch);

/* Returns the app's folders, which stay at least until the matching scratch_remove_executor(). */
GStrv scratch_add_executor(struct scratch *scratch, const char *app_id);
void scratch_remove_executor(struct scratch *scratch, const char *app_id);

/* Takes over a shepherd's @lock on the worker's folder under root number @disk. */
void scratch_keep_lock(struct scratch *scratch, unsigned disk, int lock);

/* Deletes the app's folders in the background, as soon as all who entered have left. */
void scratch_app_finished(struct scratch *scratch, const char *app_id);
