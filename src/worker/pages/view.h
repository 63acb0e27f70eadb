/* view.h - the worker's state, as its pages see it. */
#pragma once

#include "agent/agent.h"

/* All of it is borrowed, and is valid only until control returns to the event loop. */
struct worker_view {
    const struct settings *settings;
    const Fs__WorkerDescription *self;
    struct agent_view agent;
    bool shuffle_service_up;
};

/* "ALIVE", or the state that keeps the worker from being given work. */
static inline const char *worker_status(const struct worker_view *view)
{
    if (view->agent.stopping)
        return "STOPPING";
    if (view->agent.decommissioned)
        return "DECOMMISSIONED";
    if (*view->self->problem)
        return "UNHEALTHY";
    return view->agent.leader ? "ALIVE" : "UNREGISTERED";
}
