/* listing.h - settings as people read them: --help, and `firesteel config`. */
#pragma once

#include "settings/fields.h"

/* The text of --help. */
char *settings_help(enum daemon daemon);

/* One aligned line per setting: its name, its value and where that came from. Hides secrets. */
char *settings_describe(const struct settings *settings);

/* Returns an array with a struct input for each setting, in the table's order. The value of one
 * that is unset is NULL. */
GPtrArray *settings_list(const struct settings *settings);
