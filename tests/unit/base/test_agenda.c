#include "base/agenda.h"

#include "tests/unit/unit.h"

struct probe {
    struct timer timer;
    char name;
    GString *fired;
    struct probe *cancels;
};

static void on_fired(void *owner)
{
    struct probe *probe = owner;
    assert_false(timer_is_set(&probe->timer));
    g_string_append_c(probe->fired, probe->name);
    if (probe->cancels)
        timer_cancel(&probe->cancels->timer);
}

TEST(timers_fire_by_time_then_in_the_order_set)
{
    static const struct {
        const char *plan; /* pairs of a timer and its due time; when a fires, it cancels d */
        int64_t now_ms;
        const char *fired;
        int64_t deadline_ms;
    } cases[] = {
        {"", 9, "", NEVER},         {"a3b1c2", 9, "bca", NEVER}, {"c1a1b1", 1, "cab", NEVER},
        {"a1b2c3", 2, "ab", 3},     {"a1b2a5", 4, "b", 5},       {"a1b1a1", 1, "ba", NEVER},
        {"a1d1b1", 1, "ab", NEVER},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) fired = g_string_new(NULL);
        struct probe probes[4];
        for (size_t b = 0; b < G_N_ELEMENTS(probes); b++)
            probes[b] = (struct probe){.name = "abcd"[b], .fired = fired};
        probes[0].cancels = &probes[3];
        struct agenda agenda;
        agenda_init(&agenda);
        for (const char *step = cases[i].plan; *step; step += 2) {
            struct probe *probe = &probes[step[0] - 'a'];
            timer_set(&probe->timer, &agenda, step[1] - '0', on_fired, probe);
        }
        agenda_run(&agenda, cases[i].now_ms);
        assert_string_equal(fired->str, cases[i].fired);
        assert_int_equal(agenda_deadline_ms(&agenda), cases[i].deadline_ms);
        agenda_clear(&agenda);
    }
}

TEST(backoff_doubles_up_to_its_limit)
{
    static const unsigned cases[][2] = {{0, 100}, {1, 200}, {3, 800}, {4, 1000}, {UINT_MAX, 1000}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_int_equal(backoff_ms(cases[i][0], 100, 1000), cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_fire_by_time_then_in_the_order_set),
        cmocka_unit_test(backoff_doubles_up_to_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
