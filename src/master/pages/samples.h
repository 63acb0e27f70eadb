/* samples.h - samples of the cores and memory in use over the last 15 minutes, for the web page's
 * chart. They are taken while this master is ALIVE, even if no page is open, and are not stored. */
#pragma once

#include "master/pages/site.h"

struct samples;

struct samples *samples_new(struct loop *loop, const struct master_site *site);
void samples_free(struct samples *samples);

/* The samples taken after @since_ms, oldest first. Returns a new reference. */
json_t *samples_json(const struct samples *samples, int64_t since_ms);
