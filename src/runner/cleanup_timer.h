/* cleanup_timer.h - has the work folder and the scratch roots cleaned up: at once, and then from
 * time to time. cleanup.h says what goes. */
#pragma once

#include <event2/event.h>

#include "settings/settings.h"

struct cleanup_timer;

/* Returns the ids of the apps and drivers that are not over, for the caller to own. */
typedef GStrv active_ids_fn(void *context);

/* @settings must outlive the sweeper. */
struct cleanup_timer *cleanup_timer_new(struct event_base *base, const struct settings *settings,
                                        active_ids_fn *active_ids, void *context);

/* Interrupts a clean-up that is under way. */
void cleanup_timer_free(struct cleanup_timer *timer);
