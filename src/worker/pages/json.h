/* json.h - the worker's /json/ page. */
#pragma once

#include <jansson.h>

#include "worker/pages/view.h"

/* It has stock Spark's keys, and ours for drivers and states. Secrets are hidden. */
json_t *worker_json(const struct worker_view *view);
