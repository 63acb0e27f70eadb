/* listing.h - settings as people read them: --help, and settings_describe(). */
#pragma once

#include "settings/settings.h"

/* The text of --help. */
char *settings_help(enum daemon daemon);

/* Each setting in force as a struct input, in the table's order. One that is unset has no value. */
GPtrArray *settings_list(const struct settings *settings);
