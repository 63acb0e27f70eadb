#include "settings/properties.h"

#include "base/collections.h"
#include "tests/unit/unit.h"

/* Returns "LINE[KEY][VALUE]" for each property, with its problem in place of a bad value. */
static char *outcome(const char *text)
{
    g_autoptr(GPtrArray) properties = properties_parse("f", text, strlen(text), NULL);
    GString *list = g_string_new(NULL);
    FOR_EACH_VALUE (struct property, property, properties)
        g_string_append_printf(list, "%u[%s][%s]", property->line, property->key,
                               property->problem ? property->problem : property->value);
    return g_string_free(list, FALSE);
}

TEST(files_are_read_as_java_reads_them)
{
    static const struct {
        const char *story, *text, *expected;
    } cases[] = {
        {"empty", "", ""},
        {"separators", "a 1\nb=2\nc:3\nd\t = \t4", "1[a][1]2[b][2]3[c][3]4[d][4]"},
        {"only one separator counts", "a = = b:c", "1[a][= b:c]"},
        {"no value", "a\nb=", "1[a][]2[b][]"},
        {"line ends", "a 1\r\n\r\nb 2\rc 3\n", "1[a][1]3[b][2]4[c][3]"},
        {"blanks", "  a  1 2 \t\n \n", "1[a][1 2]"},
        {"comments do not continue", "# x \\\n ! y\na 1", "3[a][1]"},
        {"a comment in Latin-1", "# caf\xe9\na 1", "2[a][1]"},
        {"quotes and # are literal", "a \"1\" # x", "1[a][\"1\" # x]"},
        {"continuation", "a 1,\\\r\n   2,\\ \n #3\nb 4", "1[a][1,2,#3]4[b][4]"},
        {"continuation into nothing", "a 1\\\n\nb 2\\", "1[a][1]3[b][2]"},
        {"an escaped backslash ends the line", "a 1\\\\\nb 2", "1[a][1\\]2[b][2]"},
        {"escapes", "a\\=\\ b x\\t\\n\\.y", "1[a= b][x\t\n.y]"},
        {"unicode", "a é\\u00E9\\ud83d\\ude00", "1[a][éé😀]"},
        {"repeats stay", "a 1\na 2", "1[a][1]2[a][2]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *actual = outcome(cases[i].text);
        if (!g_str_equal(actual, cases[i].expected))
            fail_msg("%s: %s", cases[i].story, actual);
    }
}

TEST(unreadable_lines_are_marked)
{
    static const char *const cases[][2] = {
        {"a 1\nb caf\xe9", "1[a][1]2[b][this line is not text in UTF-8"},
        {"a \xe9,\\\n c\nb 2", "UTF-8]3[b][2]"},
        {"a\xa0true", "1[a][this line is not text in UTF-8"},
        {"a C:\\users", "1[a][\\u needs four hex digits"},
        {"a \\u12", "1[a][\\u needs four hex digits"},
        {"a \\u0000", "1[a][\\u needs four hex digits"},
        {"a \\ud83d", "1[a][a \\u escape is half of a surrogate pair"},
        {"a x\\u0041\\ud83d", "1[a][a \\u escape is half of a surrogate pair"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *actual = outcome(cases[i][0]);
        assert_contains(actual, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_are_read_as_java_reads_them),
        cmocka_unit_test(unreadable_lines_are_marked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
