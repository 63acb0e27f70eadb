/* view.h - the worker as its pages see it, and the pages that need nothing else. */
#pragma once

#include "agent/agent.h"
#include "web/http.h"

/* All of it is borrowed, until the event loop goes on. */
struct worker_view {
    const struct settings *settings;
    const Fs__WorkerDescription *self;
    struct agent_view agent;
    bool shuffle_service_up;
};

/* Stock Spark's shape, with drivers and states under keys of our own. Secrets are hidden. */
json_t *worker_json(const struct worker_view *view);

GString *worker_home_page(const struct worker_view *view);
GString *worker_metrics(const struct worker_view *view);
void worker_metrics_add_free_space(GString *page, int64_t bytes);
json_t *worker_spark_gauges(const struct worker_view *view);

/* "ALIVE", or what keeps it from being given work. */
const char *worker_status(const struct worker_view *view);
