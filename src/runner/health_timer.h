/* health_timer.h - repeats the check of health.h. It runs in a child process, so that a disk that
 * hangs cannot block the worker's loop. */
#pragma once

#include <event2/event.h>

#include "runner/health.h"

struct health_timer;

/* @found is borrowed. */
typedef void health_fn(void *context, const Fs__WorkerDescription *found);

/* @settings must outlive the timer. */
struct health_timer *health_timer_new(struct event_base *base, const struct settings *settings,
                                      health_fn *on_finding, void *context);
void health_timer_free(struct health_timer *timer);

/* Something may have changed, so the next check starts as soon as none runs. */
void health_timer_hasten(struct health_timer *timer);
