/* reload.h - changes the settings of a daemon that runs.
 *
 * They are changed in place, so a pointer to the struct stays valid. But the keyring's secrets are
 * freed, as are the text and the trees of the settings that the table marks as reloadable. A module
 * must read those when it needs them, or be told of each reload. */
#pragma once

#include "settings/settings.h"

/* Moves into @settings each value of @fresh that needs no restart, and logs every difference. It
 * has no I/O. @fresh may only be freed afterwards. */
void settings_update(struct settings *settings, struct settings *fresh);

/* Loads the settings again from the same command line and environment, and updates @settings. If
 * the new ones are invalid, or @check refuses them, it logs why and returns false. */
bool settings_reload(struct settings *settings, bool (*check)(const struct settings *, GError **));
