/* row_cache.h - the workers, the apps or the drivers, as rows that can be filtered and sorted.
 *
 * A cache is kept for many times as long as it took. So that of a small cluster is always fresh,
 * and that of a large one takes a small share of the loop, however many pages are open. */
#pragma once

#include "master/pages/site.h"

/* The numbers that rows can be sorted by. A worker's are the shares that it has in use. */
enum measure {
    MEASURE_CORES,
    MEASURE_MEMORY,
    MEASURE_GPUS,
    MEASURE_STARTED,
    MEASURE_DURATION,
    MEASURES
};

/* In the order in which they are listed. Workers that are out of reach or retired have "ended". */
enum phase {
    PHASE_RUNNING,
    PHASE_WAITING, /* or drained */
    PHASE_ENDED,
    PHASES
};

struct row {
    const void *summary;
    const char *id;
    const char *name; /* a worker's is its host */
    const char *user;
    const char *state;
    enum phase phase;
    double measures[MEASURES];
};

struct row_cache;

struct row_cache *row_cache_new(struct loop *loop, const struct master_site *site, Fs__Lists list);
void row_cache_free(struct row_cache *cache);

/* Of struct row. Borrowed until the loop's next callback. */
const GArray *row_cache_rows(struct row_cache *cache);
