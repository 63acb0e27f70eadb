/* random_tree.h - a random queue file, and what it says, kept apart from the master's reading. */
#pragma once

#include "tests/unit/cluster/teams.h"

enum {
    CORES,
    MEMORY,
    GPU,
    APPS,
    LIMITS,
    RESOURCES = APPS,

    MAX_BRANCHES = 8,
};

struct vector {
    double of[LIMITS];
};

/* One queue. */
struct branch {
    char name[2 * MAX_BRANCHES];
    const struct branch *parent; /* NULL at the top */
    double weight;
    struct vector guarantee; /* at least the sum of its children's */
    struct vector max;
    bool fair;
    bool preemptible;
};

struct tree {
    struct branch branches[MAX_BRANCHES]; /* each after its parent; the first is "default" */
    int count;
};

void tree_draw_names(struct tree *tree, GRand *random);

/* Draws each queue's settings, for a cluster of @capacity. The caller owns the file's text. */
GString *tree_draw_settings(struct tree *tree, GRand *random, const struct vector *capacity);

const struct branch *tree_find(const struct tree *tree, const char *name);
bool branch_is_within(const struct branch *branch, const struct branch *ancestor);

void vector_add(struct vector *sum, const struct vector *term, double times);

/* Whether @used and @more together are within @limit. */
bool vector_fits(const struct vector *used, const struct vector *more, const struct vector *limit);

/* The largest fraction that @part is of any resource that @whole has. */
double largest_fraction(const struct vector *part, const struct vector *whole);

struct seeds {
    uint32_t first;
    uint32_t last;
};

/* From 1 to @count, or those that FIRESTEEL_SEEDS names as SEED or FIRST-LAST. */
struct seeds seeds_to_play(unsigned count);

static inline int between(GRand *random, int least, int most)
{
    return g_rand_int_range(random, least, most + 1);
}

static inline bool one_in(GRand *random, int times)
{
    return between(random, 1, times) == 1;
}
