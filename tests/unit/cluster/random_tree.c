#include "tests/unit/cluster/random_tree.h"

#include <math.h>

void tree_draw_names(struct tree *tree, GRand *random)
{
    *tree = (struct tree){.branches[0].name = "default", .count = between(random, 2, MAX_BRANCHES)};
    for (int i = 1; i < tree->count; i++) {
        struct branch *branch = &tree->branches[i];
        if (i > 1 && one_in(random, 2))
            branch->parent = &tree->branches[between(random, 1, i - 1)];
        g_snprintf(branch->name, sizeof branch->name, "%s%s%c",
                   branch->parent ? branch->parent->name : "", branch->parent ? "/" : "", 'a' + i);
    }
}

static void draw_limits(struct branch *branch, GRand *random, const struct vector *capacity,
                        GString *text)
{
    static const char *const names[] = {"cores", "memory", "gpu", "apps"};
    for (int i = 0; i < LIMITS; i++) {
        const char *unit = i == MEMORY ? "m" : "";
        int most = i == APPS ? 3 : (int)MAX(capacity->of[i], 1);
        branch->max.of[i] = INFINITY;
        branch->guarantee.of[i] = 0;
        if (one_in(random, i == CORES ? 4 : 10)) {
            branch->max.of[i] = most = between(random, 1, most);
            g_string_append_printf(text, "queue.%s.max.%s %d%s\n", branch->name, names[i], most,
                                   unit);
        }
        if (i < RESOURCES && one_in(random, i == CORES ? 5 : 12)) {
            branch->guarantee.of[i] = between(random, 1, (most + 1) / 2);
            g_string_append_printf(text, "queue.%s.guarantee.%s %.0f%s\n", branch->name, names[i],
                                   branch->guarantee.of[i], unit);
        }
    }
}

GString *tree_draw_settings(struct tree *tree, GRand *random, const struct vector *capacity)
{
    GString *text = g_string_new(NULL);
    struct vector below[MAX_BRANCHES] = {0};
    for (int i = tree->count; i-- > 0;) {
        struct branch *branch = &tree->branches[i];
        branch->weight = between(random, 1, 4);
        branch->fair = one_in(random, 2);
        branch->preemptible = !one_in(random, 10);
        g_string_append_printf(text, "queue.%s.weight %.0f\n", branch->name, branch->weight);
        if (branch->fair)
            g_string_append_printf(text, "queue.%s.order fair\n", branch->name);
        if (!branch->preemptible)
            g_string_append_printf(text, "queue.%s.preemptible false\n", branch->name);
        draw_limits(branch, random, capacity, text);
        for (int j = 0; j < RESOURCES; j++)
            branch->guarantee.of[j] = MAX(branch->guarantee.of[j], below[i].of[j]);
        if (branch->parent)
            vector_add(&below[branch->parent - tree->branches], &branch->guarantee, 1);
    }
    return text;
}

const struct branch *tree_find(const struct tree *tree, const char *name)
{
    for (int i = 0; i < tree->count; i++) {
        if (g_str_equal(tree->branches[i].name, name))
            return &tree->branches[i];
    }
    g_error("there is no queue %s", name);
}

bool branch_is_within(const struct branch *branch, const struct branch *ancestor)
{
    return branch == ancestor || (branch && branch_is_within(branch->parent, ancestor));
}

void vector_add(struct vector *sum, const struct vector *term, double times)
{
    for (int i = 0; i < LIMITS; i++)
        sum->of[i] += times * term->of[i];
}

bool vector_fits(const struct vector *used, const struct vector *more, const struct vector *limit)
{
    for (int i = 0; i < LIMITS; i++) {
        if (more->of[i] > 0 && used->of[i] + more->of[i] > limit->of[i])
            return false;
    }
    return true;
}

double largest_fraction(const struct vector *part, const struct vector *whole)
{
    double largest = 0;
    for (int i = 0; i < RESOURCES; i++) {
        if (whole->of[i] > 0)
            largest = MAX(largest, part->of[i] / whole->of[i]);
    }
    return largest;
}

struct seeds seeds_to_play(unsigned count)
{
    const char *range = g_getenv("FIRESTEEL_SEEDS");
    if (!range)
        return (struct seeds){1, count};
    char *rest;
    uint32_t first = g_ascii_strtoull(range, &rest, 10);
    return (struct seeds){first, *rest ? g_ascii_strtoull(rest + 1, NULL, 10) : first};
}
