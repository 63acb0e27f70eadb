/* daemon.h - the master process: feeds events to its decisions, and carries out their effects. */
#pragma once

#include "settings/settings.h"

/* Runs until SIGTERM or SIGINT, and hands over before it returns. Fails only at its start.
 * SIGHUP reloads @settings. */
bool master_run(struct settings *settings, GError **error);
