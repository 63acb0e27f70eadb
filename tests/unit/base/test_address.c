#include "base/address.h"

#include "base/collections.h"
#include "tests/unit/unit.h"

TEST(master_urls_are_read)
{
    static const char *const cases[][2] = {
        {"spark://a:1", "a:1 "},
        {"spark://a", "a:7077 "},
        {"spark://a:1, b_2.example:65535,", "a:1 b_2.example:65535 "},
        {"spark://a:1,a:2,a:1", "a:1 a:2 "},
        {"spark://[::1]:1,127.0.0.1:2", "[::1]:1 127.0.0.1:2 "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) masters = address_parse_masters(cases[i][0], NULL);
        assert_non_null(masters);
        g_autoptr(GString) list = g_string_new(NULL);
        FOR_EACH_VALUE (struct address, master, masters) {
            g_autofree char *text = address_format(master->host, master->port);
            g_string_append_printf(list, "%s ", text);
        }
        assert_string_equal(list->str, cases[i][1]);
    }
}

TEST(bad_master_urls_are_quoted)
{
    static const char *const urls[] = {
        "a:1",
        "spark://",
        "spark://:1",
        "spark://a:0",
        "spark://a:65536",
        "spark://a:x",
        "spark://a:-1",
        "spark://u@a:1",
        "spark://a:1/x",
        "spark://a b:1",
        "spark://::1",
        "spark://[::1",
        "spark://a:1,spark://b:1",
        "spark://a%41:1",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(urls); i++) {
        g_autoptr(GError) error = NULL;
        if (address_parse_masters(urls[i], &error))
            fail_msg("%s was accepted", urls[i]);
        assert_contains(error->message, urls[i]);
    }
}

TEST(a_port_is_required_without_a_default)
{
    assert_null(address_parse("a", 0, NULL));
    g_autoptr(Address) address = address_parse("[::1]:9", 0, NULL);
    assert_string_equal(address->host, "::1");
    assert_int_equal(address->port, 9);
}

/* The verdicts are those of java.net.URI.getHost(). */
TEST(test_spark_refuses_some_names_that_resolve)
{
    const char *const good[] = {"node-1", "A.b.", "3f2a9c", "12", "1a.example", "10.0.0.1", "::1"};
    const char *const bad[] = {"my_worker_1", "a.b_c.d", "node-", "-node",
                               "rack.1a",     "a..b",    "1.2"};
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++)
        assert_true(host_suits_spark(good[i], NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(host_suits_spark(bad[i], NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_spark_refuses_some_names_that_resolve),
        cmocka_unit_test(master_urls_are_read),
        cmocka_unit_test(bad_master_urls_are_quoted),
        cmocka_unit_test(a_port_is_required_without_a_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
