/* The takeover on the simulation's tree of znodes. Spark has apps and drivers there but no workers,
 * so no page is asked for. */
#include "takeover/latch.h"
#include "takeover/takeover.h"
#include "tests/unit/ha/rig.h"
#include "tests/unit/takeover/samples.h"

#define LATCH "/spark" LATCH_FOLDER
#define BARRIER LATCH "/" LATCH_BARRIER
#define RECORDS "/spark/master_status"

enum {
    SPARK_RECORDS = 4,
    A_WHILE_MS = 3000,
};

struct site {
    struct rig *rig;
    struct settings *settings;
    GPtrArray *hooks;
};

static void add_spark_record(void *context, const char *name, GBytes *value)
{
    g_autoptr(GPtrArray) ops = zk_ops_new();
    zk_ops_add(ops, OP_CREATE, g_strconcat(RECORDS "/", name, NULL), ANY_VERSION, value);
    assert_int_equal(znodes_multi(&((struct rig *)context)->znodes, ops, NULL).result, RESULT_OK);
}

/* @name stands for its session too. */
static void start_spark_master(struct site *site, const char *name)
{
    g_autoptr(GPtrArray) ops = zk_ops_new();
    zk_ops_add(ops, OP_CREATE_EPHEMERAL_SEQUENTIAL, g_strdup_printf(LATCH "/_c_%s-latch-", name),
               ANY_VERSION, NULL);
    assert_int_equal(znodes_multi(&site->rig->znodes, ops, g_intern_string(name)).result,
                     RESULT_OK);
}

static void stop_spark_master(struct site *site, const char *name)
{
    znodes_delete_ephemerals(&site->rig->znodes, g_intern_string(name));
}

static int set_up(void **state)
{
    struct site *site = *state = g_new(struct site, 1);
    *site = (struct site){.settings = settings_new(DAEMON_MASTER),
                          .hooks = g_ptr_array_new_with_free_func((GDestroyNotify)takeover_free)};
    site->settings->take_over_from_spark = true;
    rig_set_up((void **)&site->rig);
    change_znode(site->rig, OP_CREATE, "/spark");
    change_znode(site->rig, OP_CREATE, LATCH);
    change_znode(site->rig, OP_CREATE, RECORDS);
    for_each_sample("4.1.2", "app_", add_spark_record, site->rig);
    for_each_sample("4.1.2", "driver_", add_spark_record, site->rig);
    return 0;
}

static int tear_down(void **state)
{
    struct site *site = *state;
    rig_tear_down((void **)&site->rig);
    g_ptr_array_unref(site->hooks);
    settings_free(site->settings);
    g_free(site);
    return 0;
}

static struct master *add_ours(struct site *site)
{
    site->rig->hook = takeover_new(NULL, site->settings);
    g_ptr_array_add(site->hooks, site->rig->hook);
    g_autofree char *address = g_strdup_printf("m%u:7077", site->hooks->len);
    return add_master(site->rig, address);
}

static unsigned children(const struct site *site, const char *path)
{
    return znodes_find(&site->rig->znodes, path)->children->len;
}

static void assert_taken_over(const struct site *site)
{
    assert_int_equal(version_of(site->rig, BARRIER), 1);
    assert_int_equal(children(site, ROOT "/apps"), 1);
    assert_int_equal(children(site, ROOT "/app-states"), 1);
    assert_int_equal(children(site, ROOT "/drivers"), 3);
    assert_int_equal(children(site, ROOT "/ids"), 1);
    assert_int_equal(children(site, RECORDS), SPARK_RECORDS);
}

static void ours_leads_only_when_sparks_masters_ahead_have_gone(void **state)
{
    struct site *site = *state;
    start_spark_master(site, "leader");
    start_spark_master(site, "standby");
    struct master *ours = add_ours(site);
    pass_time(site->rig, A_WHILE_MS);
    start_spark_master(site, "behind");
    stop_spark_master(site, "leader");
    pass_time(site->rig, A_WHILE_MS);
    assert_events(ours, "");
    assert_int_equal(children(site, LATCH), 3);
    assert_int_equal(version_of(site->rig, BARRIER), -1);

    stop_spark_master(site, "standby");
    pass_time(site->rig, A_WHILE_MS);
    assert_events(ours, "elected");
    assert_contains(ours->seen.loaded, "apps/app-");
    assert_taken_over(site);
    assert_int_equal(site->rig->warnings, 0);
}

static void one_that_loses_its_place_just_before_the_barrier_does_not_lead(void **state)
{
    struct site *site = *state;
    struct master *ours = add_ours(site);
    run_until_call(ours, BARRIER);
    start_spark_master(site, "behind");
    expire(ours);
    ours->cut_off = false;
    pass_time(site->rig, A_WHILE_MS);
    assert_events(ours, "");
    assert_int_equal(version_of(site->rig, BARRIER), -1);
}

enum fault {
    REQUEST_IS_LOST,
    REPLY_IS_LOST,
    MASTER_DIES,
    FAULTS
};

/* Returns false if the takeover was over before that call. */
static bool interrupt(struct site *site, unsigned call, enum fault fault)
{
    struct master *ours = add_ours(site);
    for (unsigned i = 0; i < call; i++)
        deliver(ours);
    if (ours->engine->role == ROLE_LEADING)
        return false;
    if (fault == MASTER_DIES) {
        expire(ours);
        ours = add_ours(site);
    } else if (ours->calls.length > 0) {
        (fault == REQUEST_IS_LOST ? lose_request : lose_reply)(ours);
    }
    pass_time(site->rig, A_WHILE_MS);
    assert_events(ours, "elected");
    assert_taken_over(site);
    return true;
}

static void it_can_be_interrupted_at_every_call(void **state)
{
    unsigned call = 0;
    for (bool interrupted = true; interrupted; call++) {
        assert_true(call < 200);
        for (enum fault fault = 0; fault < FAULTS; fault++) {
            interrupted = interrupt(*state, call, fault);
            tear_down(state);
            set_up(state);
        }
    }
    assert_true(call > 40);
}

static void it_is_done_once_even_if_the_store_is_emptied(void **state)
{
    struct site *site = *state;
    struct master *first = add_ours(site);
    pass_time(site->rig, A_WHILE_MS);
    const struct znode *app = znodes_find(&site->rig->znodes, ROOT "/apps")->children->pdata[0];
    g_autofree char *removals = g_strdup_printf("apps/%s ids/next", app->name);
    commit(first, removals);
    run(site->rig);
    expire(first);

    struct master *second = add_ours(site);
    pass_time(site->rig, A_WHILE_MS);
    assert_events(second, "elected");
    assert_int_equal(children(site, ROOT "/apps"), 0);
}

static void a_store_that_holds_a_cluster_is_neither_replaced_nor_led(void **state)
{
    struct site *site = *state;
    struct master *earlier = start_leader(site->rig);
    commit(earlier, "ids/next=1 drivers/ours=1");
    run(site->rig);
    expire(earlier);

    struct master *ours = add_ours(site);
    pass_time(site->rig, A_WHILE_MS);
    assert_events(ours, "");
    assert_int_equal(site->rig->warnings, 1);
    assert_int_equal(children(site, LATCH), 0);

    change_znode(site->rig, OP_DELETE, ROOT "/ids/next");
    pass_time(site->rig, A_WHILE_MS);
    assert_events(ours, "elected");
    assert_taken_over(site);
}

static struct master *add_ours_without_setting(struct site *site)
{
    site->settings->take_over_from_spark = false;
    struct master *master = add_ours(site);
    site->settings->take_over_from_spark = true;
    return master;
}

static void without_the_setting_a_new_store_is_led_once_spark_has_gone(void **state)
{
    struct site *site = *state;
    start_spark_master(site, "leader");
    struct master *ours = add_ours_without_setting(site);
    pass_time(site->rig, A_WHILE_MS);
    assert_events(ours, "");
    assert_int_equal(site->rig->warnings, 1);
    assert_int_equal(children(site, LATCH), 1);

    stop_spark_master(site, "leader");
    pass_time(site->rig, A_WHILE_MS);
    assert_events(ours, "elected");
    assert_int_equal(children(site, LATCH), 0);
    assert_int_equal(children(site, ROOT "/drivers"), 0);
}

static void without_the_setting_a_used_store_is_led_with_a_warning(void **state)
{
    struct site *site = *state;
    struct master *earlier = start_leader(site->rig);
    commit(earlier, "ids/next=1");
    run(site->rig);
    expire(earlier);

    start_spark_master(site, "leader");
    struct master *ours = add_ours_without_setting(site);
    pass_time(site->rig, A_WHILE_MS);
    assert_events(ours, "elected");
    assert_int_equal(site->rig->warnings, 1);
}

static void one_without_the_setting_gives_way_to_one_that_has_it(void **state)
{
    struct site *site = *state;
    start_spark_master(site, "leader");
    struct master *without = add_ours_without_setting(site);
    pass_time(site->rig, A_WHILE_MS);
    struct master *with = add_ours(site);
    pass_time(site->rig, A_WHILE_MS);
    stop_spark_master(site, "leader");
    pass_time(site->rig, A_WHILE_MS);
    assert_events(without, "");
    assert_events(with, "elected");
    assert_taken_over(site);

    expire(with);
    pass_time(site->rig, A_WHILE_MS);
    assert_events(without, "elected");
    assert_contains(without->seen.loaded, "apps/app-");
}

static void one_without_the_setting_does_not_lead_half_an_import(void **state)
{
    struct site *site = *state;
    struct master *first = add_ours(site);
    while (!znodes_find(&site->rig->znodes, ROOT "/apps") || children(site, ROOT "/apps") == 0)
        assert_true(deliver(first));
    expire(first);
    struct master *without = add_ours_without_setting(site);
    pass_time(site->rig, A_WHILE_MS);
    assert_events(without, "");

    struct master *with = add_ours(site);
    pass_time(site->rig, A_WHILE_MS);
    assert_events(with, "elected");
    assert_taken_over(site);
}

#define SITE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(ours_leads_only_when_sparks_masters_ahead_have_gone),
        SITE_TEST(one_that_loses_its_place_just_before_the_barrier_does_not_lead),
        SITE_TEST(it_can_be_interrupted_at_every_call),
        SITE_TEST(it_is_done_once_even_if_the_store_is_emptied),
        SITE_TEST(a_store_that_holds_a_cluster_is_neither_replaced_nor_led),
        SITE_TEST(without_the_setting_a_new_store_is_led_once_spark_has_gone),
        SITE_TEST(without_the_setting_a_used_store_is_led_with_a_warning),
        SITE_TEST(one_without_the_setting_gives_way_to_one_that_has_it),
        SITE_TEST(one_without_the_setting_does_not_lead_half_an_import),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
