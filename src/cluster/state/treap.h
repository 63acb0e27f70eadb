/* treap.h - a search tree of what waits, which finds the first node that is small enough.
 *
 * Each node knows the least of each amount in its subtree, so a search skips subtrees in which all
 * is too large. Nodes are embedded in their owners. A tree is a pointer to its root, or NULL. */
#pragma once

#include <stdint.h>

#include "cluster/state/amounts.h"

/* Compared field by field. No two nodes of a tree have the same. */
struct rank {
    int32_t priority; /* higher goes first; in the other fields, lower does */
    double share;
    bool is_app;
    uint64_t sequence;
    uint32_t profile_id;
};

struct treap {
    /* The owner sets these two, while the node is in no tree. */
    struct rank rank;
    struct amounts size;

    struct amounts least;
    struct treap *earlier;
    struct treap *later;
};

int compare_ranks(const struct rank *a, const struct rank *b);

void treap_insert(struct treap **root, struct treap *node);
void treap_remove(struct treap **root, const struct treap *node);

/* The first node that comes after @after and is within @limit in each amount, or NULL. @after may
 * be NULL. */
struct treap *treap_next(struct treap *root, const struct rank *after, const struct amounts *limit);
