/* A standby that stops hearing the leader, and a leader that stops hearing its workers. */
#include "tests/unit/cluster/rig.h"

#define WORKER(name) FS__WORKER_STATE__WORKER_##name

enum {
    LEADER = 1,
    FIRST_STANDBY = 2,
};

static Fs__Candidate candidate(uint64_t process_id, bool answers_challenges)
{
    return *PB(Candidate, .process_id = process_id, .address = "m:1",
               .answers_challenges = answers_challenges);
}

static void set_ahead(struct rig *rig, Fs__Candidate *masters, unsigned count, bool after_eviction)
{
    g_autoptr(GPtrArray) ahead = g_ptr_array_new();
    for (unsigned i = 0; i < count; i++)
        g_ptr_array_add(ahead, &masters[i]);
    rig_store_event(rig, &(struct store_event){.kind = STORE_CANDIDATES_CHANGED,
                                               .candidates = ahead,
                                               .ahead = ahead,
                                               .evicted_master_rejoined = after_eviction});
}

/* Returns the link to the leader, which has just answered a ping. */
static link_id watch_leader(struct rig *rig, bool after_eviction)
{
    Fs__Candidate leader = candidate(LEADER, true);
    set_ahead(rig, &leader, 1, after_eviction);
    rig_send(rig, rig->last_dial, PB(Pong));
    return rig->last_dial;
}

static int64_t timeout_ms(const struct rig *rig)
{
    g_autoptr(Fs__MasterStateResponse) state = master_snapshot(rig->master, PB(RequestMasterState));
    return state->leader_timeout_ms;
}

TEST(a_leader_is_suspected_from_the_timeout_until_its_next_pong)
{
    g_autoptr(Rig) rig = rig_new();
    link_id link = watch_leader(rig, false);
    rig_pass_time(rig, 499);
    assert_int_equal(rig->suspicion.process_id, 0);
    rig_pass_time(rig, 1);
    assert_int_equal(rig->suspicion.process_id, LEADER);
    assert_int_equal(rig->suspicion.cause, SUSPECT_IS_SILENT);

    rig_send(rig, link, PB(Pong, .store_stalled = true));
    assert_int_equal(rig->suspicion.process_id, LEADER);
    assert_int_equal(rig->suspicion.cause, SUSPECT_LOST_STORE);
    rig_send(rig, link, PB(Pong));
    assert_int_equal(rig->suspicion.process_id, 0);
}

TEST(our_own_pause_is_not_the_leaders_silence)
{
    g_autoptr(Rig) rig = rig_new();
    watch_leader(rig, false);
    rig->now.steady_ms += 60 * 1000;
    rig_wake(rig);
    rig_wake(rig);
    assert_int_equal(rig->suspicion.process_id, 0);
}

TEST(a_master_of_the_first_release_is_never_pinged_or_suspected)
{
    g_autoptr(Rig) rig = rig_new();
    Fs__Candidate leader = candidate(LEADER, false);
    set_ahead(rig, &leader, 1, false);
    rig_pass_time(rig, 5000);
    assert_null(TAKE(rig, NO_LINK, PING));
    assert_int_equal(rig->suspicion.process_id, 0);
}

TEST(a_silent_standby_is_suspected_as_soon_as_it_is_the_first_candidate)
{
    g_autoptr(Rig) rig = rig_new();
    Fs__Candidate masters[] = {candidate(LEADER, false), candidate(FIRST_STANDBY, true)};
    set_ahead(rig, masters, 2, false);
    rig_pass_time(rig, 5000);
    assert_int_equal(rig->suspicion.process_id, 0);
    set_ahead(rig, &masters[1], 1, false);
    assert_int_equal(rig->suspicion.process_id, FIRST_STANDBY);
}

TEST(a_pong_says_whether_the_store_has_stalled)
{
    g_autoptr(Rig) rig = rig_new_leader();
    rig_store_event(rig, &(struct store_event){.kind = STORE_STALLED});
    assert_true(rig_ask(rig, PB(Ping))->pong->store_stalled);
    rig_store_event(rig, &(struct store_event){.kind = STORE_RESUMED});
    assert_false(rig_ask(rig, PB(Ping))->pong->store_stalled);
}

static void pong_for_a_minute(struct rig *rig, link_id link, int64_t every_ms)
{
    for (int64_t ms = 0; ms < 60 * 1000; ms += every_ms) {
        rig_pass_time(rig, every_ms);
        rig_send(rig, link, PB(Pong));
    }
}

TEST(needless_evictions_lengthen_the_timeout_for_as_long_as_pauses_go_on)
{
    g_autoptr(Rig) rig = rig_new();
    link_id link = watch_leader(rig, true);
    assert_int_equal(timeout_ms(rig), 1000);
    pong_for_a_minute(rig, link, 600);
    assert_int_equal(timeout_ms(rig), 1000);
    pong_for_a_minute(rig, link, 100);
    assert_int_equal(timeout_ms(rig), 500);

    for (int i = 0; i < 10; i++)
        watch_leader(rig, true);
    assert_int_equal(timeout_ms(rig), rig->settings->session_timeout_ms);
}

/* ---- Workers ---- */

static void send_heartbeat(struct rig *rig, struct rig_peer worker)
{
    rig_send(rig, worker.link, PB(Heartbeat, .worker_id = worker.id, .interval_ms = 1000));
}

TEST(a_silent_worker_is_unknown_and_gets_nothing_until_it_is_heard_again)
{
    g_autoptr(Rig) rig = rig_new_leader();
    struct rig_peer worker = rig_add_worker(rig, "w", 1, 1, 0);
    send_heartbeat(rig, worker);
    rig->now.steady_ms += 10 * 1000; /* a pause of our own, which counts as two ticks */
    rig_wake(rig);
    rig_pass_time(rig, 2200);
    assert_int_equal(rig_details(rig, "w")->worker->state, WORKER(ALIVE));
    rig_pass_time(rig, 100);
    assert_int_equal(rig_details(rig, "w")->worker->state, WORKER(UNKNOWN));

    rig_submit(rig, SMALL_DRIVER());
    assert_null(TAKE(rig, worker.link, LAUNCH_DRIVER));
    send_heartbeat(rig, worker);
    EXPECT(rig, worker.link, LAUNCH_DRIVER);
}

TEST(a_driver_says_that_its_silent_worker_has_not_confirmed_the_launch)
{
    g_autoptr(Rig) rig = rig_new_leader();
    send_heartbeat(rig, rig_add_worker(rig, "w", 1, 1, 0));
    const char *id = rig_submit(rig, SMALL_DRIVER());
    rig_pass_time(rig, 2500);
    assert_contains(rig_details(rig, id)->driver->waiting_reason, "worker w is not answering");
}

TEST(a_worker_that_gives_no_interval_has_its_whole_timeout)
{
    g_autoptr(Rig) rig = rig_new_leader();
    rig_send(rig, rig_add_worker(rig, "w", 1, 1, 0).link, PB(Heartbeat, .worker_id = "w"));
    rig_pass_time(rig, rig->settings->worker_timeout_ms - 1);
    assert_int_equal(rig_details(rig, "w")->worker->state, WORKER(ALIVE));
}

TEST(a_leader_hands_over_only_if_it_has_lost_most_workers_and_a_standby_has_not)
{
    static const struct {
        const char *story;
        unsigned we_hear, standby_hears;
        bool by_challenge, hands_over;
    } cases[] = {
        {"we lose two of three", 1, 3, false, true},
        {"we lose the standby too", 1, 3, true, true},
        {"we lose one of three", 2, 3, false, false},
        {"the standby loses them too", 1, 1, false, false},
        {"the standby hears workers that are not ours", 3, 30, false, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_new_leader();
        struct rig_peer workers[] = {rig_add_worker(rig, "a", 1, 1, 0),
                                     rig_add_worker(rig, "b", 1, 1, 0),
                                     rig_add_worker(rig, "c", 1, 1, 0)};
        for (int ms = 0; ms <= 4000; ms += 500) {
            for (unsigned w = 0; w < (ms == 0 ? 3 : cases[i].we_hear); w++)
                send_heartbeat(rig, workers[w]);
            if (cases[i].by_challenge)
                rig_store_event(rig,
                                &(struct store_event){.kind = STORE_CHALLENGED,
                                                      .workers_heard = cases[i].standby_hears});
            else
                rig_ask(rig, PB(Ping, .workers_heard = cases[i].standby_hears));
            rig_pass_time(rig, 500);
        }
        if (rig->step_downs != cases[i].hands_over)
            fail_msg("%s: %u handovers", cases[i].story, rig->step_downs);
    }
}

TEST(a_leader_that_refuses_us_is_challenged_until_it_answers_a_dial_again)
{
    g_autoptr(Rig) rig = rig_new();
    link_id link = watch_leader(rig, false);
    rig_send(rig, link, PB(Hello, .process_id = LEADER));
    rig_link_event(rig, link, LINK_CLOSED);
    rig_link_event(rig, rig->last_dial, LINK_REFUSED);
    assert_int_equal(rig->suspicion.process_id, LEADER);
    assert_int_equal(rig->suspicion.cause, SUSPECT_REFUSES);

    rig_pass_time(rig, 10);
    rig_send(rig, rig->last_dial, PB(Hello, .process_id = LEADER));
    rig_send(rig, rig->last_dial, PB(Pong));
    assert_int_equal(rig->suspicion.process_id, 0);
}

TEST(a_standby_that_has_lost_the_store_does_not_invite_a_handover)
{
    g_autoptr(Rig) rig = rig_new();
    link_id link = watch_leader(rig, false);
    send_heartbeat(rig, (struct rig_peer){rig_link(rig), "w"});
    for (int stalled = false; stalled <= true; stalled++) {
        rig_store_event(rig,
                        &(struct store_event){.kind = stalled ? STORE_STALLED : STORE_RESUMED});
        rig_forget_unread(rig);
        rig_pass_time(rig, 100);
        assert_int_equal(EXPECT(rig, link, PING)->ping->workers_heard, !stalled);
    }
}

TEST(slow_reports_lead_to_a_handover_too_but_not_while_most_workers_are_stock_ones)
{
    for (int others = 0; others <= 1; others++) {
        g_autoptr(Rig) rig = rig_new_leader();
        send_heartbeat(rig, rig_add_worker(rig, "w", 1, 1, 0));
        if (others)
            rig_add_worker(rig, "without-interval", 1, 1, 0);
        for (int reports = 0; reports < 2; reports++) {
            rig_pass_time(rig, 6000);
            rig_ask(rig, PB(Ping, .workers_heard = 1));
        }
        assert_int_equal(rig->step_downs, !others);
    }
}

/* With no heartbeat left to wait for, nothing else keeps the clock of the reports running. */
TEST(a_leader_that_has_lost_every_worker_hands_over_as_soon_as_any_other)
{
    g_autoptr(Rig) rig = rig_new_leader();
    send_heartbeat(rig, rig_add_worker(rig, "w", 1, 1, 0));
    for (int ms = 0; ms < 3700; ms += 100) {
        rig_ask(rig, PB(Ping, .workers_heard = 1));
        rig->now.steady_ms += 100;
        if (master_deadline_ms(rig->master) <= rig->now.steady_ms)
            rig_wake(rig);
    }
    assert_int_equal(rig->step_downs, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leader_is_suspected_from_the_timeout_until_its_next_pong),
        cmocka_unit_test(our_own_pause_is_not_the_leaders_silence),
        cmocka_unit_test(a_master_of_the_first_release_is_never_pinged_or_suspected),
        cmocka_unit_test(a_silent_standby_is_suspected_as_soon_as_it_is_the_first_candidate),
        cmocka_unit_test(a_pong_says_whether_the_store_has_stalled),
        cmocka_unit_test(needless_evictions_lengthen_the_timeout_for_as_long_as_pauses_go_on),
        cmocka_unit_test(a_silent_worker_is_unknown_and_gets_nothing_until_it_is_heard_again),
        cmocka_unit_test(a_driver_says_that_its_silent_worker_has_not_confirmed_the_launch),
        cmocka_unit_test(a_worker_that_gives_no_interval_has_its_whole_timeout),
        cmocka_unit_test(
            a_leader_hands_over_only_if_it_has_lost_most_workers_and_a_standby_has_not),
        cmocka_unit_test(a_leader_that_refuses_us_is_challenged_until_it_answers_a_dial_again),
        cmocka_unit_test(a_standby_that_has_lost_the_store_does_not_invite_a_handover),
        cmocka_unit_test(
            slow_reports_lead_to_a_handover_too_but_not_while_most_workers_are_stock_ones),
        cmocka_unit_test(a_leader_that_has_lost_every_worker_hands_over_as_soon_as_any_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
