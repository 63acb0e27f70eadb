/* json.h - the worker's /json/ page. */
#pragma once

#include <jansson.h>

#include "worker/pages/view.h"

/* It has stock Spark's keys, and ours for drivers and states. Secrets are hidden. */
json_t *worker_json(const struct worker_view *view);

/* Prepares such a page for a read-only token, since a command may have the full token in it. */
void worker_json_mask(json_t *page, const struct settings *settings);
