/* sweeper.h - has the work folder and the scratch roots cleaned up: at once, and then from time to
 * time. sweep.h says what goes. */
#pragma once

#include <event2/event.h>

#include "settings/settings.h"

struct sweeper;

/* Returns the ids of the apps and drivers that are not over, for the caller to own. */
typedef GStrv sweeper_spared_fn(void *context);

/* @settings must outlive the sweeper. */
struct sweeper *sweeper_new(struct event_base *base, const struct settings *settings,
                            sweeper_spared_fn *spared, void *context);

/* Interrupts a clean-up that is under way. */
void sweeper_free(struct sweeper *sweeper);
