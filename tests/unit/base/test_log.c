#include "base/log.h"

#include "tests/unit/unit.h"

TEST(escaped_text_is_one_harmless_line)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"naïve 日本 %s", "naïve 日本 %s"},
        {"a\r\nb\t", "a\\x0d\\nb\\x09"},
        {"\x1b[2J\x7f", "\\x1b[2J\\x7f"},
        {"\xc2\x9b", "\\x9b"},
        {"caf\xe9", "caf\uFFFD"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *line = text_escape(cases[i][0]);
        assert_string_equal(line, cases[i][1]);
    }
}

TEST(a_throttle_lets_through_a_few_lines_at_a_time)
{
    log_nothing();
    struct throttle throttle = {0};
    unsigned allowed = 0;
    for (int64_t now_ms = 0; now_ms < 20 * 1000; now_ms++)
        allowed += throttle_allows(&throttle, now_ms);
    assert_int_equal(allowed, 100);
}

TEST(a_throttle_reports_each_suppressed_line_once)
{
    struct throttle throttle = {0};
    for (int i = 0; i < 1000; i++)
        throttle_allows(&throttle, 1);
    assert_int_equal(throttle_take_suppressed(&throttle), 950);
    assert_int_equal(throttle_take_suppressed(&throttle), 0);
    assert_false(throttle_allows(&throttle, throttle.until_ms - 1));
    assert_int_equal(throttle_take_suppressed(&throttle), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(escaped_text_is_one_harmless_line),
        cmocka_unit_test(a_throttle_lets_through_a_few_lines_at_a_time),
        cmocka_unit_test(a_throttle_reports_each_suppressed_line_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
