/* resources.h - finds what the worker offers: cores, memory, and the addresses of GPUs and the
 * like, from the resources file or else from each one's discovery script. */
#pragma once

#include "proto/codec.h"
#include "settings/settings.h"

/* It waits for the scripts, so it is for the worker's start only. */
Fs__Allocation *resources_discover(const struct settings *settings, GError **error);
