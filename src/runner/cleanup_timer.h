/* cleanup_timer.h - runs the clean-up of cleanup.h when the worker starts, and then at
 * intervals. */
#pragma once

#include <event2/event.h>

#include "settings/settings.h"

struct cleanup_timer;

/* Returns the ids of the apps and drivers that are still active. The caller owns the result. */
typedef GStrv active_ids_fn(void *context);

/* @settings must outlive the timer. */
struct cleanup_timer *cleanup_timer_new(struct event_base *base, const struct settings *settings,
                                        active_ids_fn *active_ids, void *context);

/* Call this when the settings have changed. A clean-up starts at once, or as soon as the one that
 * is under way has ended. */
void cleanup_timer_reload(struct cleanup_timer *timer);

/* Interrupts a clean-up that is under way. */
void cleanup_timer_free(struct cleanup_timer *timer);
