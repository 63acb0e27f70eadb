/* reader.h - reads znodes without joining the election, for the command line. Each function runs
 * @loop until it has them all. */
#pragma once

#include <stdbool.h>

#include "loop/loop.h"
#include "settings/settings.h"

struct zk_folder {
    const char *path;
    bool required; /* if it is not, a missing folder counts as an empty one */
};

/* @folder is an index. @value is borrowed, and NULL if an ACL denies us access. */
typedef void zk_child_fn(void *context, size_t folder, const char *name, GBytes *value);

/* Calls @found for each child of each of @folders. */
bool zk_read_folders(struct loop *loop, const struct settings *settings,
                     const struct zk_folder *folders, size_t count, zk_child_fn *found,
                     void *context, GError **error);

/* Every record of the store, as an array of struct record. */
GPtrArray *zk_read_records(struct loop *loop, const struct settings *settings, GError **error);
