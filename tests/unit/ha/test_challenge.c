/* A standby challenges a leader that it does not hear, and evicts it unless it answers. */
#include "rig.h"

enum {
    CHECK_MS = LEADER_TIMEOUT_MS / 10,
    SHORT_WAIT_MS = 3 * CHECK_MS,
    LONG_WAIT_MS = 15 * CHECK_MS,
    WORKERS_HEARD = 7,
};

#define CHALLENGE ROOT "/election/challenge"

/* These answer none of the standby's calls. */
static void suspect_with(struct master *standby, const struct master *first,
                         enum suspicion_cause cause)
{
    request(standby, (struct store_request){.kind = STORE_SUSPECT,
                                            .suspicion = {first->process_id, cause,
                                                          LEADER_TIMEOUT_MS, WORKERS_HEARD}});
}

static void suspect(struct master *standby, const struct master *first)
{
    suspect_with(standby, first, SUSPECT_IS_SILENT);
}

static void withdraw(struct master *standby)
{
    request(standby, (struct store_request){.kind = STORE_SUSPECT});
}

/* Returns a standby that has just begun to suspect masters[0], which leads and is cut off. */
static struct master *suspect_silent_leader(struct rig *rig)
{
    struct master *leader = start_leader(rig);
    struct master *standby = start_standby(rig);
    leader->cut_off = true;
    suspect(standby, leader);
    return standby;
}

static void assert_elected_after(struct master *standby, int64_t ms)
{
    pass_time(standby->rig, ms - 1);
    assert_events(standby, "");
    pass_time(standby->rig, 1);
    assert_events(standby, "elected");
}

static void a_leader_that_does_not_answer_is_evicted_and_fenced_out(void **state)
{
    struct rig *rig = *state;
    struct master *leader = &rig->masters[0];
    struct master *standby = suspect_silent_leader(rig);
    commit(leader, "apps/late=1");
    assert_elected_after(standby, SHORT_WAIT_MS);
    assert_int_equal(election_nodes(rig), 1);
    assert_true(standby->seen.old_leader_missing);

    leader->cut_off = false;
    run(rig);
    assert_events(leader, "deposed");
    assert_int_equal(version_of(rig, ROOT "/apps/late"), -1);
}

static void a_leader_that_answers_pings_has_longer(void **state)
{
    struct rig *rig = *state;
    struct master *standby = suspect_silent_leader(rig);
    suspect_with(standby, &rig->masters[0], SUSPECT_LOST_STORE);
    assert_elected_after(standby, LONG_WAIT_MS);
}

static void a_leader_that_answers_stays_and_is_challenged_once_in_a_timeout(void **state)
{
    struct rig *rig = *state;
    struct master *leader = start_leader(rig);
    struct master *standby = start_standby(rig);
    suspect(standby, leader);
    pass_time(rig, 10 * LEADER_TIMEOUT_MS);
    assert_events(leader, "");
    assert_int_equal(leader->seen.challenges, 11);
    assert_int_equal(leader->seen.workers_heard, WORKERS_HEARD);
    assert_int_equal(election_nodes(rig), 2);

    leader->cut_off = true;
    assert_elected_after(standby, LEADER_TIMEOUT_MS + LONG_WAIT_MS);
}

static void an_answer_that_comes_just_before_the_eviction_makes_it_fail(void **state)
{
    struct rig *rig = *state;
    struct master *leader = &rig->masters[0];
    struct master *standby = suspect_silent_leader(rig);
    pass_time(rig, SHORT_WAIT_MS - 1);
    standby->cut_off = true;
    pass_time(rig, 1);
    assert_int_equal(standby->calls.length, 1);
    leader->cut_off = false;
    run(rig);
    standby->cut_off = false;
    pass_time(rig, TIMEOUT_MS);
    assert_events(leader, "");
    assert_events(standby, "");
}

static void a_stall_of_zookeeper_does_not_count_against_the_leader(void **state)
{
    struct rig *rig = *state;
    struct master *standby = suspect_silent_leader(rig);
    run(rig);
    standby->cut_off = true;
    pass_time(rig, 2000);
    standby->cut_off = false;
    assert_elected_after(standby, SHORT_WAIT_MS - CHECK_MS);
}

static void a_challenger_that_reconnects_begins_again(void **state)
{
    struct rig *rig = *state;
    struct master *standby = suspect_silent_leader(rig);
    pass_time(rig, SHORT_WAIT_MS - 1);
    tell_session(standby, SESSION_DISCONNECTED);
    pass_time(rig, 2000);
    tell_session(standby, SESSION_CONNECTED);
    run(rig);
    assert_int_equal(election_nodes(rig), 3);
    assert_elected_after(standby, SHORT_WAIT_MS);
}

static void a_leader_that_reconnects_finds_the_challenge_without_its_watch(void **state)
{
    struct rig *rig = *state;
    struct master *leader = &rig->masters[0];
    suspect_silent_leader(rig);
    leader->watching = leader->cut_off = false;
    tell_session(leader, SESSION_DISCONNECTED);
    pass_time(rig, CHECK_MS);
    tell_session(leader, SESSION_CONNECTED);
    pass_time(rig, TIMEOUT_MS);
    assert_events(leader, "");
}

static void a_withdrawn_challenge_is_removed_and_its_checks_are_forgotten(void **state)
{
    struct rig *rig = *state;
    struct master *standby = suspect_silent_leader(rig);
    pass_time(rig, SHORT_WAIT_MS - 1);
    withdraw(standby);
    pass_time(rig, 2000);
    assert_int_equal(election_nodes(rig), 2);
    suspect(standby, &rig->masters[0]);
    assert_elected_after(standby, SHORT_WAIT_MS);
}

static void a_challenge_can_be_withdrawn_while_it_is_being_posted(void **state)
{
    struct rig *rig = *state;
    struct master *standby = suspect_silent_leader(rig);
    withdraw(standby);
    pass_time(rig, 2000);
    assert_events(standby, "");
    assert_int_equal(election_nodes(rig), 2);
}

/* Passes time until the standby's next call is a write, with @count writes before it. */
static void run_until_write(struct master *standby, unsigned count)
{
    standby->cut_off = true;
    for (;; pass_time(standby->rig, 1)) {
        while (standby->calls.head) {
            const struct zk_call *call = standby->calls.head->data;
            if (call->kind == CALL_MULTI && count-- == 0) {
                standby->cut_off = false;
                return;
            }
            deliver(standby);
        }
    }
}

/* The writes are the challenge, two checks and the eviction. */
static void no_lost_call_hastens_the_eviction_or_prevents_it(void **state)
{
    for (unsigned i = 0; i < 8; i++) {
        rig_tear_down(state);
        rig_set_up(state);
        struct rig *rig = *state;
        int64_t began_ms = rig->now_ms;
        struct master *standby = suspect_silent_leader(rig);
        run_until_write(standby, i / 2);
        (i % 2 ? lose_reply : lose_request)(standby);
        assert_elected_after(standby,
                             began_ms + SHORT_WAIT_MS + (i < 6 ? CHECK_MS : 5) - rig->now_ms);
        assert_int_equal(election_nodes(rig), 1);
    }
}

static void an_answer_that_was_lost_is_sent_again(void **state)
{
    struct rig *rig = *state;
    struct master *leader = &rig->masters[0];
    suspect_silent_leader(rig);
    run(rig);
    deliver(leader);
    run_until_call(leader, CHALLENGE);
    lose_request(leader);
    leader->cut_off = false;
    pass_time(rig, CHECK_MS);
    assert_int_equal(election_nodes(rig), 2);
    assert_events(leader, "");
}

static void a_challenge_is_answered_in_the_middle_of_a_load(void **state)
{
    struct rig *rig = *state;
    struct master *old = start_leader(rig);
    struct master *loading = start_standby(rig);
    struct master *standby = start_standby(rig);
    for (int i = 0; i < 2000; i++) {
        g_autofree char *path = g_strdup_printf(ROOT "/workers/%d", i);
        change_znode(rig, OP_CREATE, path);
    }
    expire(old);
    deliver(loading);
    run_until_call(loading, ROOT "/workers/");
    loading->cut_off = true;
    suspect(standby, loading);
    run(rig);
    while (loading->seen.challenges == 0)
        assert_true(deliver(loading));
    assert_in_range(loading->record_reads, 1, 999);
    loading->cut_off = false;
    run(rig);
    assert_events(loading, "elected");
    assert_int_equal(loading->record_reads, 2000);
    assert_int_equal(election_nodes(rig), 2);
}

static void two_challengers_get_an_answer_each(void **state)
{
    struct rig *rig = *state;
    struct master *leader = &rig->masters[0];
    suspect_silent_leader(rig);
    suspect(start_standby(rig), leader);
    run(rig);
    assert_int_equal(election_nodes(rig), 5);
    leader->cut_off = false;
    run(rig);
    assert_int_equal(election_nodes(rig), 3);
    pass_time(rig, TIMEOUT_MS);
    assert_events(leader, "");
}

static void two_challengers_evict_only_the_leader(void **state)
{
    struct rig *rig = *state;
    struct master *second = suspect_silent_leader(rig);
    struct master *third = start_standby(rig);
    suspect(third, &rig->masters[0]);
    assert_elected_after(second, SHORT_WAIT_MS);
    second->cut_off = true;
    pass_time(rig, 2000);
    assert_events(third, "");
    assert_int_equal(election_nodes(rig), 2);
}

static void the_last_standby_evicts_two_silent_masters_in_turn(void **state)
{
    struct rig *rig = *state;
    struct master *first = start_leader(rig);
    struct master *second = start_standby(rig);
    struct master *third = start_standby(rig);
    first->cut_off = second->cut_off = true;
    suspect(third, second);
    pass_time(rig, 2000);
    assert_int_equal(election_nodes(rig), 3); /* only the first candidate is ever challenged */
    suspect(third, first);
    pass_time(rig, SHORT_WAIT_MS);
    suspect(third, second);
    assert_elected_after(third, SHORT_WAIT_MS);
}

static void a_challenger_that_has_been_evicted_evicts_nobody(void **state)
{
    struct rig *rig = *state;
    struct master *standby = suspect_silent_leader(rig);
    run_until_write(standby, 3);
    g_autofree char *own =
        g_strconcat(ROOT "/election/", engine_own_node(standby->engine)->name, NULL);
    change_znode(rig, OP_DELETE, own);
    standby->watching = false;
    deliver(standby);
    assert_int_equal(election_nodes(rig), 2); /* the leader's, and the challenge */
    assert_elected_after(standby, SHORT_WAIT_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_leader_that_does_not_answer_is_evicted_and_fenced_out),
        RIG_TEST(a_leader_that_answers_pings_has_longer),
        RIG_TEST(a_leader_that_answers_stays_and_is_challenged_once_in_a_timeout),
        RIG_TEST(an_answer_that_comes_just_before_the_eviction_makes_it_fail),
        RIG_TEST(a_stall_of_zookeeper_does_not_count_against_the_leader),
        RIG_TEST(a_challenger_that_reconnects_begins_again),
        RIG_TEST(a_leader_that_reconnects_finds_the_challenge_without_its_watch),
        RIG_TEST(a_withdrawn_challenge_is_removed_and_its_checks_are_forgotten),
        RIG_TEST(a_challenge_can_be_withdrawn_while_it_is_being_posted),
        RIG_TEST(no_lost_call_hastens_the_eviction_or_prevents_it),
        RIG_TEST(an_answer_that_was_lost_is_sent_again),
        RIG_TEST(a_challenge_is_answered_in_the_middle_of_a_load),
        RIG_TEST(two_challengers_get_an_answer_each),
        RIG_TEST(two_challengers_evict_only_the_leader),
        RIG_TEST(the_last_standby_evicts_two_silent_masters_in_turn),
        RIG_TEST(a_challenger_that_has_been_evicted_evicts_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
