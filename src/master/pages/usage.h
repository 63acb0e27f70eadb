/* usage.h - samples of the cores and memory in use over the last 15 minutes, for the web page's
 * chart. They are taken while this master is ALIVE, even if no page is open, and are not stored. */
#pragma once

#include "master/pages/site.h"

struct usage;

struct usage *usage_new(struct loop *loop, const struct master_site *site);
void usage_free(struct usage *usage);

/* The samples taken after @since_ms, oldest first. Returns a new reference. */
json_t *usage_json(const struct usage *usage, int64_t since_ms);
