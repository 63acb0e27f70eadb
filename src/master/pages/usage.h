/* usage.h - how much of the cluster was in use over the last quarter of an hour, while this master
 * was ALIVE. It is noted whether or not a page is open, and lives in memory only. */
#pragma once

#include "master/pages/site.h"

struct usage;

struct usage *usage_new(struct loop *loop, const struct master_site *site);
void usage_free(struct usage *usage);

/* The samples taken after @since_ms, oldest first. Returns a new reference. */
json_t *usage_json(const struct usage *usage, int64_t since_ms);
