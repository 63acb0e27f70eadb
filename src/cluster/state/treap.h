/* treap.h - a search tree in order of age, which finds the oldest node that is small enough.
 *
 * Each node knows the least of each amount in its subtree, so a search skips subtrees in which all
 * is too large. Nodes are embedded in their owners. A tree is a pointer to its root, or NULL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct amounts {
    int64_t cores;
    int64_t memory_mb;
    int64_t resources; /* the units of all custom resources together */
};

/* No two nodes of a tree have the same. Lower is older. */
struct age {
    uint64_t sequence;
    uint32_t profile_id;
};

struct treap {
    /* The owner sets these two, while the node is in no tree. */
    struct age age;
    struct amounts size;

    struct amounts least;
    struct treap *older;
    struct treap *younger;
};

int compare_ages(const struct age *a, const struct age *b);

void treap_insert(struct treap **root, struct treap *node);
void treap_remove(struct treap **root, const struct treap *node);

/* The oldest node that is younger than @after and within @limit in each amount, or NULL. @after may
 * be NULL. */
struct treap *treap_next(struct treap *root, const struct age *after, const struct amounts *limit);
