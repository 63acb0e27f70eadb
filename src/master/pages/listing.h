/* listing.h - filters and sorts the rows of a row_cache, and returns one page of them. */
#pragma once

#include "master/pages/row_cache.h"

struct query {
    const char *filter; /* each of its words must be in the id, name, user or state, in any case */
    const char *phase;  /* "running", "waiting" or "ended"; anything else for all */
    const char *sort;   /* "name", "user", "state" or a measure; "-name" reverses the order */
    size_t skip;
    size_t limit;
};

/* Returns {"rows": [summaries], "total": N, "phases": {"running": N, ...}}, a new reference.
 * "total" counts the rows that match the filter and the phase. "phases" counts, for each phase, the
 * rows that match the filter. */
json_t *listing_json(const GArray *rows, const struct query *query);
