/* The names of election nodes, which masters of different releases must read alike. */
#include "../unit.h"
#include "ha/common/candidates.h"

/* The id, the host and the URL hold the letters of both marks, where they must mean nothing. */
#define PROCESS "00000000000000ce"
#define REST "@ce:7077,http:%2F%2Fce:8080-0000000042"

static const struct {
    const char *name;
    bool answers_challenges, was_evicted;
} cases[] = {
    {PROCESS ".12" REST, false, false}, /* as commit 8143dae writes it */
    {PROCESS ".12c" REST, true, false},
    {PROCESS ".12e" REST, false, true},
    {PROCESS ".12ce" REST, true, true},
};

TEST(the_marks_are_written_and_read_back)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *prefix = candidates_node_prefix(
            PB(Candidate, .process_id = 0xce, .address = "ce:7077", .web_ui_url = "http://ce:8080",
               .answers_challenges = cases[i].answers_challenges,
               .was_evicted = cases[i].was_evicted),
            12);
        g_autofree char *name = g_strconcat(prefix, "0000000042", NULL);
        assert_string_equal(name, cases[i].name);

        struct candidates candidates;
        candidates_init(&candidates);
        candidates_update(&candidates, &name, 1, 0);
        const struct election_node *node = candidates_find(&candidates, 0xce, 12);
        assert_non_null(node);
        assert_int_equal(node->candidate->answers_challenges, cases[i].answers_challenges);
        assert_int_equal(node->candidate->was_evicted, cases[i].was_evicted);
        assert_string_equal(node->candidate->address, "ce:7077");
        assert_int_equal(node->sequence, 42);
        candidates_clear(&candidates);
    }
}

/* The rules by which commit 8143dae reads a name. Returns NULL where it ignores the node. */
static char *read_as_first_release(const char *name)
{
    const char *at = strchr(name, '@');
    const char *comma = at ? strchr(at, ',') : NULL;
    const char *dash = comma ? strrchr(comma, '-') : NULL;
    if (!dash || strspn(name, "0123456789abcdef") != 16 || name[16] != '.')
        return NULL;
    return g_strdup_printf("process %lx, attempt %lu, at %.*s, number %ld", strtoul(name, NULL, 16),
                           strtoul(name + 17, NULL, 10), (int)(comma - at - 1), at + 1,
                           strtol(dash + 1, NULL, 10));
}

TEST(the_first_release_skips_the_marks)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *read = read_as_first_release(cases[i].name);
        assert_non_null(read);
        assert_string_equal(read, "process ce, attempt 12, at ce:7077, number 42");
    }
}

TEST(no_release_takes_a_challenge_for_a_candidate)
{
    char *name = "challenge.ce.1234567890abcdef.7-0000000043";
    g_autofree char *read = read_as_first_release(name);
    assert_null(read);
    struct candidates candidates;
    candidates_init(&candidates);
    assert_false(candidates_update(&candidates, &name, 1, 0));
    assert_int_equal(candidates.nodes->len, 0);
    candidates_clear(&candidates);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_marks_are_written_and_read_back),
        cmocka_unit_test(the_first_release_skips_the_marks),
        cmocka_unit_test(no_release_takes_a_challenge_for_a_candidate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
