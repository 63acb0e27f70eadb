#include "base/subnets.h"

#include <arpa/inet.h>

#include "tests/unit/unit.h"

TEST(test_a_list_holds_its_addresses_and_no_others)
{
    static const struct {
        const char *list, *address;
        bool held;
    } cases[] = {
        {"10.0.0.7", "::ffff:10.0.0.7", true},
        {"10.0.0.7", "::ffff:10.0.0.6", false},
        {"10.0.0.7", "::10.0.0.7", false},
        {" 10.0.0.1 ,,\t10.0.0.7, ", "::ffff:10.0.0.7", true},
        {"10.0.8.9/21", "::ffff:10.0.15.255", true},
        {"10.0.8.9/21", "::ffff:10.0.16.0", false},
        {"10.0.8.9/21", "::ffff:10.0.7.255", false},
        {"0.0.0.0/0", "::ffff:192.0.2.1", true},
        {"0.0.0.0/0", "::1", false},
        {"::1", "::1", true},
        {"::1", "::ffff:127.0.0.1", false},
        {"fc00::/7", "fd12::1", true},
        {"fc00::/7", "fe80::1", false},
        {"", "::", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct in6_addr address;
        assert_int_equal(inet_pton(AF_INET6, cases[i].address, &address), 1);
        assert_true(subnets_check(cases[i].list, NULL));
        if (subnets_contain(cases[i].list, &address) != cases[i].held)
            fail_msg("\"%s\" is wrong about %s", cases[i].list, cases[i].address);
    }
}

TEST(test_a_bad_item_is_named)
{
    static const char *const items[] = {"airflow",     "10.0.0", "10.0.0.*",
                                        "10.0.0.0/",   "/8",     "10.0.0.0/33",
                                        "10.0.0.0/-1", "::/129", "10.0.0.1:80"};
    for (size_t i = 0; i < G_N_ELEMENTS(items); i++) {
        g_autofree char *list = g_strconcat("127.0.0.1,", items[i], NULL);
        g_autoptr(GError) error = NULL;
        assert_false(subnets_check(list, &error));
        assert_contains(error->message, items[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_list_holds_its_addresses_and_no_others),
        cmocka_unit_test(test_a_bad_item_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
