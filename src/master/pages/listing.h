/* listing.h - picks one page of a cache. */
#pragma once

#include "master/pages/row_cache.h"

struct query {
    const char *filter; /* each of its words must be in the id, name, user or state, in any case */
    const char *phase;  /* "running", "waiting" or "ended"; anything else for all */
    const char *sort;   /* a text or a measure of a row, such as "name"; "-name" reverses it */
    size_t skip;
    size_t limit;
};

/* Returns {"rows": [summaries], "total": N, "phases": {"running": N, ...}}, a new reference.
 * The total counts what matches, and the phases count what would, had each been asked for. */
json_t *listing_json(const GArray *rows, const struct query *query);
