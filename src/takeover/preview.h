/* preview.h - what a takeover would do now, for `firesteel config`. It changes no record. */
#pragma once

#include "settings/settings.h"

/* Reads ZooKeeper and the workers' pages, logs a warning for each that it cannot read, and returns
 * lines to print. Fails if ZooKeeper does not answer, or if a master would refuse to take over. */
char *takeover_preview(const struct settings *settings, GError **error);
