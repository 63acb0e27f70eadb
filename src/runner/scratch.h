/* scratch.h - the scratch folders, in which Spark's executors keep shuffle and cache files.
 *
 * In each of SPARK_LOCAL_DIRS the worker has one folder, which holds an executor-<uuid> for each
 * app. A disk may hang, so the worker itself only chooses the names. Shepherds create the folders
 * and pass it their locks (see folder.h), and other child processes delete them. */
#pragma once

#include <event2/event.h>

#include "proto/codec.h"

#define SCRATCH_PREFIX "firesteel-scratch-"

struct scratch;

/* @local_dirs holds absolute paths, separated by commas. */
struct scratch *scratch_new(struct event_base *base, const char *local_dirs);

/* With @delete_folders, it blocks until every folder is deleted. */
void scratch_free(struct scratch *scratch, bool delete_folders);

/* These are parts of runner_save() and runner_adopt(). The adopted apps have no executors and have
 * not finished, until the caller says otherwise. */
Fs__SavedScratch *scratch_save(const struct scratch *scratch, GArray *descriptors);
void scratch_adopt(struct scratch *scratch, const Fs__SavedScratch *saved, GArray *descriptors);

/* Returns the app's folders, which stay at least until the matching scratch_remove_executor(). */
GStrv scratch_add_executor(struct scratch *scratch, const char *app_id);
void scratch_remove_executor(struct scratch *scratch, const char *app_id);

/* Takes ownership of @lock, which a shepherd took on the parent of the app's folder number @disk.
 * It keeps other workers from deleting the worker's folder there while no executor runs. */
void scratch_keep_lock(struct scratch *scratch, const char *app_id, unsigned disk, int lock);

/* Deletes the app's folders in the background, as soon as it has no executor left. */
void scratch_app_finished(struct scratch *scratch, const char *app_id);
