/* gauges.h - the worker's metrics. */
#pragma once

#include <jansson.h>

#include "worker/pages/view.h"

/* Prometheus text. The free space is added afterwards, because reading it needs the disk. */
GString *worker_metrics(const struct worker_view *view);
void worker_metrics_add_free_space(GString *page, int64_t bytes);

/* The gauges of Spark's WorkerSource, by name. */
json_t *worker_spark_gauges(const struct worker_view *view);
