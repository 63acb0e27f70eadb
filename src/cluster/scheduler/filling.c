#include "cluster/scheduler/filling.h"

#include <stdlib.h>

#include "base/collections.h"

/* A level at which one demand starts or stops growing. */
struct bend {
    double level;
    double rate;
    const struct amounts *demand;
};

static int compare_bends(const void *a, const void *b)
{
    return COMPARE(((const struct bend *)a)->level, ((const struct bend *)b)->level);
}

/* At a level, each filling that has not stopped has the part level * rate, unless it had more. This
 * finds the highest level up to @top that @left allows. Sets @scarce to what then runs out. */
static double highest_level(const struct filling *fillings, size_t count, struct amounts left,
                            double top, enum amount *scarce)
{
    g_autofree struct bend *bends = g_new(struct bend, 2 * count);
    size_t n_bends = 0;
    for (const struct filling *at = fillings; at < fillings + count; at++) {
        amounts_add(&left, at->demand, -at->part);
        if (!at->stopped && at->rate > 0 && at->part < 1) {
            bends[n_bends++] = (struct bend){at->part / at->rate, at->rate, at->demand};
            bends[n_bends++] = (struct bend){1 / at->rate, -at->rate, at->demand};
        }
    }
    qsort(bends, n_bends, sizeof *bends, compare_bends);

    double level = 0;
    struct amounts slope = {0};
    *scarce = AMOUNT_COUNT;
    for (size_t i = 0; i < n_bends && *scarce == AMOUNT_COUNT; i++) {
        double step = fmin(bends[i].level, top) - level;
        for (enum amount amount = 0; amount < SHARED_AMOUNTS; amount++) {
            if (slope.of[amount] * step > fmax(left.of[amount], 0) + 1e-9) {
                step = fmax(left.of[amount], 0) / slope.of[amount];
                *scarce = amount;
            }
        }
        level += step;
        amounts_add(&left, &slope, -step);
        amounts_add(&slope, bends[i].demand, bends[i].rate);
    }
    return level;
}

/* Each round ends when a resource runs out, and those that do not need it go on. */
static void raise_parts(struct filling *fillings, size_t count, const struct amounts *available,
                        double top)
{
    enum amount scarce = 0;
    for (int round = 0; round < SHARED_AMOUNTS && scarce != AMOUNT_COUNT; round++) {
        double level = highest_level(fillings, count, *available, top, &scarce);
        for (struct filling *at = fillings; at < fillings + count; at++) {
            if (!at->stopped)
                at->part = fmin(fmax(at->part, level * at->rate), 1);
            at->stopped |= scarce != AMOUNT_COUNT && at->demand->of[scarce] > 0;
        }
    }
}

static double rate_towards(const struct amounts *demand, const struct amounts *whole)
{
    double share = whole ? dominant_share(demand, whole) : 0;
    return share > 0 ? 1 / share : 0;
}

void fill(struct filling *fillings, size_t count, const struct amounts *available,
          const struct amounts *capacity)
{
    struct amounts all = {0};
    for (size_t i = 0; i < count; i++)
        amounts_add(&all, fillings[i].demand, 1);
    double times = amounts_times(&all, available);
    if (times >= 1 || count == 1) {
        for (size_t i = 0; i < count; i++)
            fillings[i].part = fmin(times, 1);
        return;
    }

    for (struct filling *at = fillings; at < fillings + count; at++)
        at->rate = rate_towards(at->demand, at->guarantee);
    raise_parts(fillings, count, available, 1);
    for (struct filling *at = fillings; at < fillings + count; at++)
        at->rate = at->weight * rate_towards(at->demand, capacity);
    raise_parts(fillings, count, available, INFINITY);
}
