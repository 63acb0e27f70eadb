#include "cluster/state/treap.h"

#include "base/collections.h"

int compare_ages(const struct age *a, const struct age *b)
{
    return a->sequence == b->sequence ? COMPARE(a->profile_id, b->profile_id)
                                      : COMPARE(a->sequence, b->sequence);
}

/* A parent's is never below its child's. It looks random, which keeps the tree shallow. */
static uint64_t priority(const struct treap *node)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (node->age.sequence * golden_ratio + node->age.profile_id) * golden_ratio;
    return (hash ^ hash >> 32) * golden_ratio;
}

static void include_child(struct amounts *least, const struct treap *child)
{
    if (child)
        *least = (struct amounts){MIN(least->cores, child->least.cores),
                                  MIN(least->memory_mb, child->least.memory_mb),
                                  MIN(least->resources, child->least.resources)};
}

static struct treap *update_least(struct treap *node)
{
    node->least = node->size;
    include_child(&node->least, node->older);
    include_child(&node->least, node->younger);
    return node;
}

/* Joins two trees. Every node of @older is older than every node of @younger. */
static struct treap *merge(struct treap *older, struct treap *younger)
{
    if (!older || !younger)
        return older ? older : younger;
    if (priority(older) > priority(younger)) {
        older->younger = merge(older->younger, younger);
        return update_least(older);
    }
    younger->older = merge(older, younger->older);
    return update_least(younger);
}

/* Divides @tree at @age. A node of exactly that age goes into neither part. */
static void split(struct treap *tree, const struct age *age, struct treap **older,
                  struct treap **younger)
{
    int order = tree ? compare_ages(&tree->age, age) : 0;
    if (order < 0) {
        split(tree->younger, age, &tree->younger, younger);
        *older = update_least(tree);
    } else if (order > 0) {
        split(tree->older, age, older, &tree->older);
        *younger = update_least(tree);
    } else {
        *older = tree ? tree->older : NULL;
        *younger = tree ? tree->younger : NULL;
    }
}

void treap_insert(struct treap **root, struct treap *node)
{
    struct treap *older;
    struct treap *younger;
    split(*root, &node->age, &older, &younger);
    node->older = node->younger = NULL;
    *root = merge(merge(older, update_least(node)), younger);
}

void treap_remove(struct treap **root, const struct treap *node)
{
    struct treap *older;
    struct treap *younger;
    split(*root, &node->age, &older, &younger);
    *root = merge(older, younger);
}

static bool is_within(const struct amounts *size, const struct amounts *limit)
{
    return size->cores <= limit->cores && size->memory_mb <= limit->memory_mb &&
           size->resources <= limit->resources;
}

struct treap *treap_next(struct treap *root, const struct age *after, const struct amounts *limit)
{
    for (struct treap *node = root; node && is_within(&node->least, limit); node = node->younger) {
        if (after && compare_ages(&node->age, after) <= 0)
            continue;
        struct treap *found = treap_next(node->older, after, limit);
        if (found || is_within(&node->size, limit))
            return found ? found : node;
    }
    return NULL;
}
