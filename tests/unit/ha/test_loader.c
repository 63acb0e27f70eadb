/* What a new leader loads from ZooKeeper, and what it has read ahead as a standby. */
#include "ha/zookeeper/journal.h"
#include "rig.h"

static struct master *start_leader_with(struct rig *rig, const char *records)
{
    struct master *leader = start_leader(rig);
    commit(leader, records);
    run(rig);
    return leader;
}

static struct master *start_leader_with_1000_apps(struct rig *rig)
{
    g_autoptr(GString) records = g_string_new("apps/0=1");
    for (int i = 1; i < 1000; i++)
        g_string_append_printf(records, " apps/%d=1", i);
    return start_leader_with(rig, records->str);
}

static void a_large_store_is_read_a_part_at_a_time(void **state)
{
    struct rig *rig = *state;
    expire(start_leader_with_1000_apps(rig));
    struct master *master = add_master(rig, "m2:7077");
    run_until_call(master, ROOT "/apps/");
    assert_in_range(master->calls.length, 100, 999);
    run(rig);
    assert_events(master, "elected");
    assert_int_equal(master->record_reads, 1000);
}

static void a_former_leader_forgets_a_large_store_over_many_steps_before_it_reads(void **state)
{
    struct rig *rig = *state;
    struct master *master = start_leader_with_1000_apps(rig);
    assert_events(master, "committed");
    request(master, (struct store_request){.kind = STORE_STEP_DOWN});
    change_znode(rig, OP_DELETE, ROOT "/apps/999");
    run(rig);
    pass_time(rig, 1000 / IDS_PER_STEP / 2);
    assert_events(master, "deposed");
    assert_int_equal(master->record_reads, 0);

    pass_time(rig, 1000 / IDS_PER_STEP / 2);
    assert_events(master, "elected");
    assert_int_equal(master->record_reads, 999);
    commit(master, "apps/998=2 apps/999=2");
    run(rig);
    assert_events(master, "committed");
}

static void a_master_does_not_lead_with_a_part_of_the_store(void **state)
{
    struct rig *rig = *state;
    expire(start_leader_with(rig, "apps/a=1 workers/w=2"));
    struct master *master = add_master(rig, "m2:7077");
    run_until_call(master, ROOT "/workers/w");
    lose_reply(master);
    assert_events(master, "");
    pass_time(rig, 10);
    assert_events(master, "elected");
    assert_string_equal(master->seen.loaded, "apps/a=1 workers/w=2");
}

/* Fails every call in flight, and connects again in the same session. */
static void lose_connection(struct master *master)
{
    while (master->calls.length > 0)
        lose_request(master);
    tell_session(master, SESSION_DISCONNECTED);
    tell_session(master, SESSION_CONNECTED);
}

static void a_load_goes_on_in_the_same_epoch_after_a_lost_connection(void **state)
{
    struct rig *rig = *state;
    expire(start_leader_with(rig, "apps/a=1 apps/b=2 workers/w=3"));
    struct master *master = add_master(rig, "m2:7077");
    run_until_call(master, ROOT "/workers"); /* `apps` has been listed */
    lose_connection(master);
    master->cut_off = true;
    pass_time(rig, 10);
    run_until_call(master, ROOT "/workers/w"); /* and now its records have been read */
    lose_connection(master);
    master->cut_off = false;
    pass_time(rig, 10);
    assert_events(master, "elected");
    assert_string_equal(master->seen.loaded, "apps/a=1 apps/b=2 workers/w=3");
    assert_int_equal(master->seen.epoch.counter, 2);
    assert_int_equal(master->record_reads, 3);
}

static void a_load_does_not_go_on_if_the_master_was_evicted_meanwhile(void **state)
{
    struct rig *rig = *state;
    expire(start_leader_with(rig, "apps/a=1 workers/w=1"));
    struct master *master = add_master(rig, "m2:7077");
    run_until_call(master, ROOT "/workers/w");
    lose_connection(master);
    expire(master);
    struct master *successor = start_leader_with(rig, "apps/a apps/b=2");
    master->cut_off = false;
    pass_time(rig, 10);
    assert_events(master, "");
    expire(successor);
    run(rig);
    assert_events(master, "elected");
    assert_string_equal(master->seen.loaded, "apps/b=2 workers/w=1");
}

static void a_denied_record_is_loaded_as_empty_but_a_denied_folder_stops_the_load(void **state)
{
    struct rig *rig = *state;
    expire(start_leader_with(rig, "apps/a=1 workers/w=2"));
    rig->denied = ROOT "/apps";
    struct master *master = start_standby(rig);
    rig->denied = ROOT "/apps/a";
    pass_time(rig, 1000);
    assert_events(master, "elected");
    assert_string_equal(master->seen.loaded, "apps/a= workers/w=2");
}

static void a_missing_folder_is_created_without_another_election(void **state)
{
    struct rig *rig = *state;
    expire(start_leader(rig));
    change_znode(rig, OP_DELETE, ROOT "/history");
    assert_int_equal(start_leader(rig)->seen.epoch.counter, 2);
    assert_int_equal(version_of(rig, ROOT "/history"), 0);
}

/* ---- With a journal, which the rig's leaders keep from three records ---- */

/* The shortest whole record. A standby would read any other again at its election. */
#define WHOLE "\x08\x01\x78\x01"
#define FIRST_RECORDS "apps/a=" WHOLE " ids/next=" WHOLE " workers/w=" WHOLE

static struct master *start_reading_ahead(struct rig *rig)
{
    struct master *standby = start_standby(rig);
    assert_string_equal(standby->seen.loaded, FIRST_RECORDS);
    standby->record_reads = 0;
    return standby;
}

static void store(struct master *leader, const char *records)
{
    commit(leader, records);
    run(leader->rig);
}

static void assert_takes_over(struct master *leader, struct master *standby, const char *records,
                              unsigned reads)
{
    expire(leader);
    run(leader->rig);
    assert_events(standby, "elected");
    assert_string_equal(standby->seen.loaded, records);
    assert_int_equal(standby->record_reads, reads);
}

static void a_standby_reads_nothing_of_a_small_store(void **state)
{
    start_leader_with(*state, "ids/next=1 apps/a=1");
    assert_int_equal(start_standby(*state)->record_reads, 0);
}

static void what_a_standby_has_read_is_not_read_again(void **state)
{
    struct master *leader = start_leader_with(*state, FIRST_RECORDS);
    struct master *standby = start_reading_ahead(*state);
    store(leader, "apps/b=" WHOLE);
    pass_time(*state, 300);
    assert_takes_over(leader, standby,
                      "apps/a=" WHOLE " apps/b=" WHOLE " ids/next=" WHOLE " workers/w=" WHOLE, 1);
}

static void the_last_changes_are_read_once_each_at_the_election(void **state)
{
    struct master *leader = start_leader_with(*state, FIRST_RECORDS);
    struct master *standby = start_reading_ahead(*state);
    store(leader, "apps/b=1 workers/w=2");
    store(leader, "apps/a workers/w=3");
    store(leader, "ids/next=2");
    assert_takes_over(leader, standby, "apps/b=1 ids/next=2 workers/w=3", 2);
}

static void the_journal_outlasts_a_failover(void **state)
{
    struct master *leader = start_leader_with(*state, FIRST_RECORDS);
    struct master *second = start_reading_ahead(*state);
    struct master *third = start_reading_ahead(*state);
    store(leader, "ids/next=2");
    assert_takes_over(leader, second, "apps/a=" WHOLE " ids/next=2 workers/w=" WHOLE, 0);
    store(second, "workers/w=2");
    assert_takes_over(second, third, "apps/a=" WHOLE " ids/next=2 workers/w=2", 1);
}

static void all_is_read_if_the_ring_has_come_round(void **state)
{
    struct master *leader = start_leader_with(*state, FIRST_RECORDS);
    struct master *standby = start_reading_ahead(*state);
    store(leader, "apps/a=2");
    for (int page = 0; page <= JOURNAL_PAGES; page++)
        store(leader, "ids/next=2 usage/day=2");
    assert_takes_over(leader, standby, "apps/a=2 ids/next=2 usage/day=2 workers/w=" WHOLE, 2);
}

static void all_is_read_after_a_leader_that_keeps_no_journal(void **state)
{
    struct master *leader = start_leader_with(*state, FIRST_RECORDS);
    struct master *standby = start_reading_ahead(*state);
    change_znode(*state, OP_SET, ROOT "/apps/a");
    change_znode(*state, OP_SET, ROOT "/commit");
    assert_takes_over(leader, standby, "apps/a= ids/next=" WHOLE " workers/w=" WHOLE, 2);
}

static void all_is_read_from_a_store_that_was_restored(void **state)
{
    struct master *leader = start_leader_with(*state, FIRST_RECORDS);
    struct master *standby = start_reading_ahead(*state);
    change_znode(*state, OP_SET, ROOT "/apps/a");
    change_znode(*state, OP_DELETE, ROOT "/epoch");
    assert_takes_over(leader, standby, "apps/a= ids/next=" WHOLE " workers/w=" WHOLE, 2);
}

static void a_record_that_was_removed_by_hand_is_noticed(void **state)
{
    struct master *leader = start_leader_with(*state, FIRST_RECORDS);
    struct master *standby = start_reading_ahead(*state);
    change_znode(*state, OP_DELETE, ROOT "/apps/a");
    assert_takes_over(leader, standby, "ids/next=" WHOLE " workers/w=" WHOLE, 1);
}

static void a_damaged_record_is_read_again_in_case_it_was_repaired(void **state)
{
    struct master *leader = start_leader_with(*state, FIRST_RECORDS " apps/b=damaged");
    struct master *standby = start_standby(*state);
    change_znode(*state, OP_SET, ROOT "/apps/b");
    assert_takes_over(leader, standby,
                      "apps/a=" WHOLE " apps/b= ids/next=" WHOLE " workers/w=" WHOLE, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_large_store_is_read_a_part_at_a_time),
        RIG_TEST(a_former_leader_forgets_a_large_store_over_many_steps_before_it_reads),
        RIG_TEST(a_master_does_not_lead_with_a_part_of_the_store),
        RIG_TEST(a_load_goes_on_in_the_same_epoch_after_a_lost_connection),
        RIG_TEST(a_load_does_not_go_on_if_the_master_was_evicted_meanwhile),
        RIG_TEST(a_denied_record_is_loaded_as_empty_but_a_denied_folder_stops_the_load),
        RIG_TEST(a_missing_folder_is_created_without_another_election),
        RIG_TEST(a_standby_reads_nothing_of_a_small_store),
        RIG_TEST(what_a_standby_has_read_is_not_read_again),
        RIG_TEST(the_last_changes_are_read_once_each_at_the_election),
        RIG_TEST(the_journal_outlasts_a_failover),
        RIG_TEST(all_is_read_if_the_ring_has_come_round),
        RIG_TEST(all_is_read_after_a_leader_that_keeps_no_journal),
        RIG_TEST(all_is_read_from_a_store_that_was_restored),
        RIG_TEST(a_record_that_was_removed_by_hand_is_noticed),
        RIG_TEST(a_damaged_record_is_read_again_in_case_it_was_repaired),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
