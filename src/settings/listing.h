/* listing.h - settings as people read them: --help, and `firesteel config`. */
#pragma once

#include "settings/fields.h"

/* The text of --help. */
char *settings_help(enum daemon daemon);

/* One aligned line per setting: its name, its value and where that came from. Hides secrets. */
char *settings_describe(const struct settings *settings);

/* Each setting in force as a struct input, in the table's order. One that is unset has no value. */
GPtrArray *settings_list(const struct settings *settings);
