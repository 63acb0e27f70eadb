/* An engine tells its master when ZooKeeper stops answering, and when it answers again. */
#include "rig.h"

enum {
    STALLED_AFTER_MS = LEADER_TIMEOUT_MS * 3 / 5
};

static void assert_stalls(struct master *master)
{
    pass_time(master->rig, STALLED_AFTER_MS - 1);
    assert_false(master->seen.stalled);
    pass_time(master->rig, 1);
    assert_true(master->seen.stalled);
}

static void an_idle_master_notices_a_stall_and_its_end(void **state)
{
    struct rig *rig = *state;
    start_leader(rig);
    start_standby(rig);
    for (unsigned i = 0; i < rig->count; i++) {
        struct master *master = &rig->masters[i];
        master->cut_off = true;
        assert_stalls(master);
        pass_time(rig, 2 * LEADER_TIMEOUT_MS);
        assert_int_equal(master->calls.length, 1);
        master->cut_off = false;
        run(rig);
        assert_false(master->seen.stalled);
        assert_events(master, "");
    }
}

static void an_idle_master_never_stalls_while_zookeeper_answers(void **state)
{
    struct rig *rig = *state;
    struct master *leader = start_leader(rig);
    struct master *standby = start_standby(rig);
    for (int ms = 0; ms < TIMEOUT_MS; ms++) {
        pass_time(rig, 1);
        assert_false(leader->seen.stalled || standby->seen.stalled);
    }
}

static void a_lost_reply_or_a_new_connection_is_not_an_answer(void **state)
{
    struct rig *rig = *state;
    struct master *leader = start_leader(rig);
    commit(leader, "apps/a=1");
    leader->cut_off = true;
    assert_stalls(leader);
    lose_reply(leader);
    tell_session(leader, SESSION_DISCONNECTED);
    tell_session(leader, SESSION_CONNECTED);
    pass_time(rig, 10);
    assert_true(leader->seen.stalled);
    leader->cut_off = false;
    run(rig);
    assert_false(leader->seen.stalled);
    assert_events(leader, "committed");
}

static void a_master_without_a_connection_stalls(void **state)
{
    struct master *leader = start_leader(*state);
    tell_session(leader, SESSION_DISCONNECTED);
    assert_stalls(leader);
}

static void a_leader_timeout_of_zero_means_no_reads_no_stall_and_no_mark(void **state)
{
    struct rig *rig = *state;
    rig->leader_timeout_ms = 0;
    struct master *leader = start_leader(rig);
    leader->cut_off = true;
    pass_time(rig, TIMEOUT_MS / 3 - 1);
    assert_false(leader->seen.stalled);
    assert_int_equal(leader->calls.length, 0);
    assert_false(engine_own_node(leader->engine)->candidate->answers_challenges);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(an_idle_master_notices_a_stall_and_its_end),
        RIG_TEST(an_idle_master_never_stalls_while_zookeeper_answers),
        RIG_TEST(a_lost_reply_or_a_new_connection_is_not_an_answer),
        RIG_TEST(a_master_without_a_connection_stalls),
        RIG_TEST(a_leader_timeout_of_zero_means_no_reads_no_stall_and_no_mark),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
