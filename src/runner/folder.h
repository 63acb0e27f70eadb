/* folder.h - makes, claims and deletes folders that several processes share.
 *
 * A claim is a shared flock() on the folder itself. It ends with its holder, however that dies,
 * and it is seen by every worker on the machine. */
#pragma once

#include <glib.h>
#include <stdbool.h>

bool folder_make(const char *path, int mode, GError **error);

/* Makes the folder if need be. Returns a descriptor that holds the claim until it is closed, or
 * -1. */
int folder_lock(const char *path, int mode, GError **error);

/* Closes what folder_lock() returned, unless that was -1. */
void folder_unlock(int lock);

/* Deletes one of our user's folders, unless it is claimed. Returns whether it did. It blocks. */
bool folder_delete_unless_locked(const char *path);

/* The command that deletes @paths whoever claims them, for a caller that must not block. */
GStrv folder_removal_command(char *const *paths);

/* A folder's name while it is being deleted, by which the next sweep finds what was left of it. */
#define TRASH_PREFIX ".firesteel-deleted-"
