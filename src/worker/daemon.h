/* daemon.h - the worker process: feeds events to its agent, and carries out the effects. */
#pragma once

#include "settings/settings.h"

/* Runs until SIGTERM or SIGINT, and then ends its processes. Fails only at its start. */
bool worker_run(const struct settings *settings, GError **error);
