/* rng.h - the simulation's only source of random numbers, fixed by one seed. C leaves the order of
 * arguments and initializers open, so no expression may draw twice. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rng {
    uint64_t state;
};

/* SplitMix64 */
static inline uint64_t rng_next(struct rng *rng)
{
    uint64_t bits = rng->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static inline int32_t rng_between(struct rng *rng, int64_t least, int64_t most)
{
    return (int32_t)(least + (int64_t)(rng_next(rng) % (uint64_t)(most - least + 1)));
}

static inline bool rng_one_in(struct rng *rng, unsigned times)
{
    return rng_next(rng) % times == 0;
}

/* For drawing one of many by weight: whether this one replaces the one drawn so far. */
static inline bool rng_prefers(struct rng *rng, unsigned weight, uint64_t *weights_so_far)
{
    *weights_so_far += weight;
    return rng_next(rng) % *weights_so_far < weight;
}

/* From 0 to @most, with each order of magnitude as likely as any other. */
static inline int32_t rng_magnitude(struct rng *rng, int64_t most)
{
    int halvings = rng_between(rng, 0, 63 - __builtin_clzll((uint64_t)most | 1));
    return rng_between(rng, 0, most >> halvings);
}

/* One of the integers given. */
#define RNG_PICK(rng, ...) \
    ((const int32_t[]){    \
        __VA_ARGS__}[rng_between(rng, 0, sizeof((int32_t[]){__VA_ARGS__}) / sizeof(int32_t) - 1)])
