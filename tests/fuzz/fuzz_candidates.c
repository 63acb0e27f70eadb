/* The names of election znodes, one to a line. The name that we generate for a candidate must parse
 * back to the same candidate. */
#include "base/collections.h"
#include "ha/common/candidates.h"
#include "tests/fuzz/target.h"

static void check_round_trip(const struct election_node *node)
{
    g_autofree char *prefix = candidates_node_prefix(node->candidate, node->attempt);
    g_autofree char *name = g_strconcat(prefix, "0000000001", NULL);
    struct candidates candidates;
    candidates_init(&candidates);
    candidates_update(&candidates, &name, 1, 0);
    const struct election_node *twin =
        candidates_find(&candidates, node->candidate->process_id, node->attempt);
    g_assert(twin && pb_equal(twin->candidate, node->candidate));
    candidates_clear(&candidates);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size > 0 ? (const char *)data : "", size);
    g_auto(GStrv) names = g_strsplit(text, "\n", -1);
    struct candidates candidates;
    candidates_init(&candidates);
    candidates_update(&candidates, names, g_strv_length(names), 1);
    bool master_joined = candidates_update(&candidates, names, g_strv_length(names), 1);
    g_assert(!master_joined);
    FOR_EACH_VALUE (struct election_node, node, candidates.nodes) {
        check_round_trip(node);
        candidates_mark_dead(&candidates, node->candidate->process_id);
        g_assert(candidates_is_dead(&candidates, node) &&
                 candidates_is_present_or_dead(&candidates, node->candidate));
    }
    candidates_clear(&candidates);
    return 0;
}
