/* row_cache.h - the workers, the apps or the drivers, as rows for the web page to filter and sort.
 *
 * The rows are cached for 100 times as long as they took to build, and at most 3 s. So those of a
 * small cluster are always fresh, and a large cluster spends little of the event loop on them,
 * however many browsers are polling. */
#pragma once

#include "master/pages/site.h"

/* The numbers that rows can be sorted by. For a worker, each is the fraction that is in use. */
enum measure {
    MEASURE_CORES,
    MEASURE_MEMORY,
    MEASURE_GPUS,
    MEASURE_STARTED,
    MEASURE_DURATION,
    MEASURE_SHARE, /* a queue's use of the cluster */
    MEASURES
};

/* The groups of rows, in the order in which they are listed. A worker that is not ALIVE is
 * ENDED. */
enum phase {
    PHASE_RUNNING,
    PHASE_WAITING, /* also a drained worker, and an UNKNOWN driver */
    PHASE_ENDED,
    PHASES
};

struct row {
    const void *summary;
    const char *id;
    const char *name; /* a worker's is its host */
    const char *user;
    const char *state;
    const char *queue; /* NULL for a worker */
    bool drained;      /* a worker can be drained in any state */
    enum phase phase;
    double measures[MEASURES];
};

struct row_cache;

struct row_cache *row_cache_new(struct loop *loop, const struct master_site *site, Fs__Lists list);
void row_cache_free(struct row_cache *cache);

/* For how long to keep what took @build_ms to build. */
int64_t row_cache_ttl_ms(int64_t build_ms);

/* An array of struct row. It is valid until the caller returns to the event loop. */
const GArray *row_cache_rows(struct row_cache *cache);
