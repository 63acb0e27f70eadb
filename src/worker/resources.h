/* resources.h - finds what the worker offers: cores, memory, and the addresses of GPUs and the
 * like, from the resources file or else from each one's discovery script. */
#pragma once

#include "proto/codec.h"
#include "settings/settings.h"

/* It blocks while the scripts run, so call it only before the event loop starts. */
Fs__Allocation *resources_discover(const struct settings *settings, GError **error);
