/* The names of election znodes, one to a line. The name that we generate for a candidate must parse
 * back to the same candidate. */
#include "base/collections.h"
#include "ha/line.h"
#include "tests/fuzz/target.h"

static void check_round_trip(const struct place *place)
{
    g_autofree char *prefix = line_node_prefix(place->candidate, place->attempt);
    g_autofree char *name = g_strconcat(prefix, "0000000001", NULL);
    struct line line;
    line_init(&line);
    line_update(&line, &name, 1, 0);
    const struct place *twin = line_find(&line, place->candidate->process_id, place->attempt);
    g_assert(twin && pb_equal(twin->candidate, place->candidate));
    line_clear(&line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size > 0 ? (const char *)data : "", size);
    g_auto(GStrv) names = g_strsplit(text, "\n", -1);
    struct line line;
    line_init(&line);
    line_update(&line, names, g_strv_length(names), 1);
    bool has_newcomer = line_update(&line, names, g_strv_length(names), 1);
    g_assert(!has_newcomer);
    FOR_EACH_VALUE (struct place, place, line.places) {
        check_round_trip(place);
        line_condemn(&line, place->candidate->process_id);
        g_assert(line_is_condemned(&line, place) && line_accounts_for(&line, place->candidate));
    }
    line_clear(&line);
    return 0;
}
