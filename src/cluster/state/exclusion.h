/* exclusion.h - the workers that a demand or a driver keeps off for a while, because it has just
 * failed there. The word is Spark's. Exclusions are not stored, so a new leader starts without. */
#pragma once

#include "cluster/state/worker.h"

/* It starts zeroed. */
struct exclusions {
    GPtrArray *worker_ids; /* NULL while there is none */
    struct timer expiry;   /* of all at once; its owner sets it */
};

void exclusions_add(struct exclusions *exclusions, const struct worker *worker);
void exclusions_clear(struct exclusions *exclusions);
