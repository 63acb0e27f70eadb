/* filling.h - progressive filling, as in "Dominant Resource Fairness" (Ghodsi et al., NSDI 2011).
 *
 * All demands are met at the same time, bit by bit. One stops growing when it is met in full, or
 * when a resource that it needs has run out. */
#pragma once

#include <stddef.h>

#include "cluster/state/amounts.h"

struct filling {
    const struct amounts *demand;
    const struct amounts *guarantee; /* may be NULL; it is reached in any one of its amounts */
    double weight;

    double part; /* the result: the fraction of its demand that it gets */
    double rate; /* how fast that grows; only fill() uses these two */
    bool stopped;
};

/* Divides @available. Dominant shares are measured against @capacity. */
void fill(struct filling *fillings, size_t count, const struct amounts *available,
          const struct amounts *capacity);
