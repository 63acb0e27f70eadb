/* folder.h - makes, locks and deletes folders that several processes share.
 *
 * A process that uses a folder holds a shared flock() on it, to keep the clean-up of every worker
 * on the machine from deleting it. The kernel drops the lock when its holder dies. */
#pragma once

#include <glib.h>
#include <stdbool.h>

bool folder_make(const char *path, int mode, GError **error);

/* The same, but it also fails if the folder is read-only or its disk is full. */
bool folder_make_writable(const char *path, int mode, GError **error);

/* Makes the folder if it is missing. Returns a descriptor that holds the lock, or -1. */
int folder_lock(const char *path, int mode, GError **error);

/* Closes what folder_lock() returned, unless that was -1. */
void folder_unlock(int lock);

/* Deletes a folder, unless it is locked or belongs to another user. Returns whether it did. It
 * blocks until the folder is gone. */
bool folder_delete_unless_locked(const char *path);

/* Returns a command that deletes @paths even if they are locked, for a caller that must not
 * block. */
GStrv folder_removal_command(char *const *paths);

/* A folder is renamed to this prefix before it is deleted. If the deletion is interrupted, the next
 * clean-up finds the remains by that name. */
#define TRASH_PREFIX ".firesteel-deleted-"
