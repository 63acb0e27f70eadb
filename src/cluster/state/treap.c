#include "cluster/state/treap.h"

#include "base/collections.h"

int compare_ranks(const struct rank *a, const struct rank *b)
{
    if (a->priority != b->priority)
        return COMPARE(b->priority, a->priority);
    if (a->share != b->share)
        return COMPARE(a->share, b->share);
    if (a->is_app != b->is_app)
        return COMPARE(a->is_app, b->is_app);
    return a->sequence == b->sequence ? COMPARE(a->profile_id, b->profile_id)
                                      : COMPARE(a->sequence, b->sequence);
}

/* A parent's is never below its child's. It looks random, which keeps the tree shallow. */
static uint64_t height(const struct treap *node)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (node->rank.sequence * golden_ratio + node->rank.profile_id) * golden_ratio;
    return (hash ^ hash >> 32) * golden_ratio;
}

static struct treap *update_least(struct treap *node)
{
    node->least = node->size;
    if (node->earlier)
        amounts_lower_to(&node->least, &node->earlier->least);
    if (node->later)
        amounts_lower_to(&node->least, &node->later->least);
    return node;
}

/* Joins two trees. Every node of @earlier comes before every node of @later. */
static struct treap *merge(struct treap *earlier, struct treap *later)
{
    if (!earlier || !later)
        return earlier ? earlier : later;
    if (height(earlier) > height(later)) {
        earlier->later = merge(earlier->later, later);
        return update_least(earlier);
    }
    later->earlier = merge(earlier, later->earlier);
    return update_least(later);
}

/* Divides @tree at @rank, which none of its nodes has. */
static void split(struct treap *tree, const struct rank *rank, struct treap **earlier,
                  struct treap **later)
{
    if (!tree) {
        *earlier = *later = NULL;
    } else if (compare_ranks(&tree->rank, rank) < 0) {
        split(tree->later, rank, &tree->later, later);
        *earlier = update_least(tree);
    } else {
        split(tree->earlier, rank, earlier, &tree->earlier);
        *later = update_least(tree);
    }
}

static struct treap **side_for(struct treap *parent, const struct treap *node)
{
    return compare_ranks(&node->rank, &parent->rank) < 0 ? &parent->earlier : &parent->later;
}

void treap_insert(struct treap **root, struct treap *node)
{
    if (*root && height(*root) > height(node)) {
        treap_insert(side_for(*root, node), node);
        amounts_lower_to(&(*root)->least, &node->size);
    } else {
        split(*root, &node->rank, &node->earlier, &node->later);
        *root = update_least(node);
    }
}

void treap_remove(struct treap **root, const struct treap *node)
{
    if (*root == node) {
        *root = merge(node->earlier, node->later);
    } else {
        treap_remove(side_for(*root, node), node);
        update_least(*root);
    }
}

struct treap *treap_next(struct treap *root, const struct rank *after, const struct amounts *limit)
{
    for (struct treap *node = root; node && amounts_fit(&node->least, limit); node = node->later) {
        if (after && compare_ranks(&node->rank, after) <= 0)
            continue;
        struct treap *found = treap_next(node->earlier, after, limit);
        if (found || amounts_fit(&node->size, limit))
            return found ? found : node;
    }
    return NULL;
}
