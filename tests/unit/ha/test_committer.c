/* A leader's writes to ZooKeeper: batches, lost replies and fencing. */
#include "rig.h"

static void reconnect(struct master *master)
{
    tell_session(master, SESSION_DISCONNECTED);
    pass_time(master->rig, 100);
    assert_events(master, "");
    tell_session(master, SESSION_CONNECTED);
    run(master->rig);
}

static void a_commit_creates_replaces_and_removes_records(void **state)
{
    struct rig *rig = *state;
    struct master *leader = start_leader(rig);
    commit(leader, "apps/a=1 apps/b=1");
    assert_events(leader, "");
    run(rig);
    commit(leader, "apps/a=2 apps/b apps/never-stored");
    run(rig);
    assert_events(leader, "committed committed");
    expire(leader);
    assert_string_equal(start_leader(rig)->seen.loaded, "apps/a=2");
}

static void a_large_commit_is_written_in_order_and_reported_at_its_end(void **state)
{
    struct rig *rig = *state;
    struct master *leader = start_leader(rig);
    commit(leader, "apps/a=1 apps/b=1 apps/c=1");
    run_until_call(leader, ROOT "/apps/c");
    assert_int_equal(version_of(rig, ROOT "/apps/b"), 0);
    assert_events(leader, "");
    run(rig);
    assert_events(leader, "committed");
}

static void a_write_is_applied_once_whether_its_request_or_its_reply_is_lost(void **state)
{
    struct rig *rig = *state;
    struct master *leader = start_leader(rig);
    commit(leader, "apps/a=0");
    lose_request(leader);
    reconnect(leader);
    assert_events(leader, "committed");
    assert_int_equal(version_of(rig, ROOT "/apps/a"), 0);

    commit(leader, "apps/a=1");
    lose_reply(leader);
    reconnect(leader);
    assert_events(leader, "committed");
    assert_int_equal(version_of(rig, ROOT "/apps/a"), 1);
}

static void a_second_try_that_is_fenced_out_is_not_taken_as_applied(void **state)
{
    struct rig *rig = *state;
    struct master *leader = start_leader(rig);
    commit(leader, "apps/a=1");
    lose_request(leader);
    change_znode(rig, OP_SET, ROOT "/epoch");
    pass_time(rig, 10);
    assert_events(leader, "deposed elected");
}

/* The leader has noticed neither of these changes when its write arrives. */
static void a_write_is_fenced_out_by_the_election_node_alone_and_by_the_epoch_alone(void **state)
{
    struct rig *rig = *state;
    struct master *leader = start_leader(rig);
    commit(leader, "apps/a=1");
    znodes_delete_ephemerals(&rig->znodes, leader);
    run(rig);
    assert_events(leader, "deposed elected");

    commit(leader, "apps/a=1");
    change_znode(rig, OP_SET, ROOT "/epoch");
    run(rig);
    assert_events(leader, "deposed elected");
    assert_int_equal(version_of(rig, ROOT "/apps/a"), -1);
}

static void an_idle_leader_keeps_the_lead_only_while_zookeeper_answers(void **state)
{
    struct rig *rig = *state;
    struct master *leader = start_leader(rig);
    pass_time(rig, TIMEOUT_MS);
    assert_int_equal(version_of(rig, ROOT "/commit"), 3);
    leader->cut_off = true;
    pass_time(rig, TIMEOUT_MS / 3 + TIMEOUT_MS - 1);
    assert_events(leader, "");
    pass_time(rig, 1);
    assert_events(leader, "deposed");
}

static void
a_leader_whose_write_finds_an_unknown_znode_suspects_its_server_and_reloads(void **state)
{
    struct rig *rig = *state;
    struct master *leader = start_leader(rig);
    change_znode(rig, OP_CREATE, ROOT "/apps/a");
    commit(leader, "apps/a=1");
    run(rig);
    assert_events(leader, "deposed");
    assert_true(engine_take_server_suspicion(leader->engine));
    assert_false(engine_take_server_suspicion(leader->engine));
    pass_time(rig, 1000);
    assert_events(leader, "elected");
    assert_string_equal(leader->seen.loaded, "apps/a=");
}

static void a_znode_that_cannot_be_removed_does_not_hold_up_the_commit(void **state)
{
    struct rig *rig = *state;
    struct master *leader = start_leader(rig);
    commit(leader, "apps/a=1");
    run(rig);
    change_znode(rig, OP_CREATE, ROOT "/apps/a/child");
    commit(leader, "apps/a history/a=1");
    run(rig);
    assert_events(leader, "committed committed");
    assert_int_equal(version_of(rig, ROOT "/history/a"), 0);
    assert_int_equal(rig->warnings, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_commit_creates_replaces_and_removes_records),
        RIG_TEST(a_large_commit_is_written_in_order_and_reported_at_its_end),
        RIG_TEST(a_write_is_applied_once_whether_its_request_or_its_reply_is_lost),
        RIG_TEST(a_second_try_that_is_fenced_out_is_not_taken_as_applied),
        RIG_TEST(a_write_is_fenced_out_by_the_election_node_alone_and_by_the_epoch_alone),
        RIG_TEST(an_idle_leader_keeps_the_lead_only_while_zookeeper_answers),
        RIG_TEST(a_leader_whose_write_finds_an_unknown_znode_suspects_its_server_and_reloads),
        RIG_TEST(a_znode_that_cannot_be_removed_does_not_hold_up_the_commit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
