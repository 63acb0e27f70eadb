#include "settings/redaction.h"

#include "tests/unit/unit.h"

TEST(a_secret_is_hidden_in_each_form_of_argument)
{
    static const char *const cases[][3] = {
        {"", "-Dmy.password=1", "-Dmy.password=" REDACTED},
        {"", "--password=1", "--password=" REDACTED},
        {"", "PASSWORD=1", "PASSWORD=" REDACTED},
        {"", "--token", "--token"},
        {"--token", "1", REDACTED},
        {"-c", "curl -H 'token: 1'", REDACTED},
        {"--db", "postgres://bob:1@db/x", "postgres://" REDACTED "@db/x"},
        {"--driver-url", "spark://Scheduler@host:1", "spark://Scheduler@host:1"},
        {"-Dmy.password=1", "Main", "Main"},
    };
    g_autoptr(GRegex) secret = g_regex_new("(?i)password|token", 0, 0, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *shown = redact_argument(secret, cases[i][0], cases[i][1]);
        assert_string_equal(shown, cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_secret_is_hidden_in_each_form_of_argument),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
