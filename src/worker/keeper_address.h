/* keeper_address.h - where keepers listen. Each has an abstract socket, which needs no disk and
 * vanishes with it. The name comes from the worker's host, port and work folder, and ends in a
 * random number, since workers with port 0 can have all three in common. */
#pragma once

#include "settings/settings.h"

/* Returns a listening socket with a new name, or -1. */
int keeper_listen(const struct settings *settings);

/* The names of the keepers of workers like this one, whether those run or not. */
GStrv keeper_list(const struct settings *settings);

/* Returns a socket whose calls block for some seconds at most, or -1. */
int keeper_connect(const char *name);
