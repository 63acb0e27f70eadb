/* daemon.h - the worker process. It passes messages, timers and process reports to the agent
 * (src/agent), which decides, and carries out the effects that the agent asks for. */
#pragma once

#include "settings/settings.h"

/* Runs until SIGTERM or SIGINT, and then ends its processes. It can fail only while starting.
 * SIGHUP and SIGURG reload @settings. */
bool worker_run(struct settings *settings, GError **error);
