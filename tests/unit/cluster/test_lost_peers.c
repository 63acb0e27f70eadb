/* When a leader gives up a worker or an app, and what it keeps of one that may come back. */
#include "tests/unit/cluster/rig.h"

#define WORKER(name) FS__WORKER_STATE__WORKER_##name
#define DRIVER(name) FS__DRIVER_STATE__DRIVER_##name

static Fs__WorkerState worker_state(struct rig *rig, const char *id)
{
    return rig_details(rig, id)->worker->state;
}

static Fs__DriverState driver_state(struct rig *rig, const char *id)
{
    return rig_details(rig, id)->driver->state;
}

static void answer_probe(struct rig *rig, uint64_t process_id)
{
    link_id probe = rig->last_dial;
    EXPECT(rig, probe, HELLO);
    rig_send(rig, probe, PB(Hello, .process_id = process_id));
    assert_null(TAKE(rig, probe, HELLO));
}

/* A new leader is elected, and its first dial is refused. */
static void fail_over_to_refusal(struct rig *rig)
{
    link_id before = rig->last_dial;
    rig_elect(rig);
    rig_pass_time(rig, 100);
    assert_int_equal(rig->last_dial, before + 1);
    rig_link_event(rig, rig->last_dial, LINK_REFUSED);
}

/* The worker "w" registers on a new link, as the process @process_id. @process may be NULL. */
static link_id come_back(struct rig *rig, uint64_t process_id, const Fs__Process *process)
{
    Fs__WorkerDescription *description = rig_describe_worker(rig, "w", 1, 1, 0);
    description->process_id = process_id;
    link_id link = rig_link(rig);
    rig_send(rig, link,
             PB(RegisterWorker, .description = description, .serial = link,
                .n_processes = process != NULL, .processes = (Fs__Process **)&process));
    EXPECT(rig, link, REGISTERED_WORKER);
    return link;
}

static bool drain(struct rig *rig, bool drained)
{
    return rig_ask(rig, PB(RequestDrain, .worker_id = "w", .drained = drained))->answer->success;
}

static int64_t persistence_ms(const struct rig *rig)
{
    return rig->settings->dead_worker_persistence * rig->settings->worker_timeout_ms;
}

/* ---- Refused dials ---- */

TEST(a_refusal_is_proof_only_from_an_address_that_has_answered_as_the_worker)
{
    static const struct {
        const char *story;
        enum link_event_kind outcome;
        uint64_t process_id;
        Fs__WorkerState after_refusal;
    } cases[] = {
        {"the worker answers", LINK_MESSAGE, 7, WORKER(DEAD)},
        {"another worker answers", LINK_MESSAGE, 8, WORKER(UNKNOWN)},
        {"a firewall refuses", LINK_REFUSED, 0, WORKER(UNKNOWN)},
        {"something accepts, and says nothing", LINK_OPENED, 0, WORKER(UNKNOWN)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_new_leader();
        come_back(rig, 7, NULL);
        if (cases[i].outcome == LINK_MESSAGE)
            answer_probe(rig, cases[i].process_id);
        else
            rig_link_event(rig, rig->last_dial, cases[i].outcome);
        assert_int_equal(worker_state(rig, "w"), WORKER(ALIVE));

        fail_over_to_refusal(rig);
        if (worker_state(rig, "w") != cases[i].after_refusal)
            fail_msg("%s: its state is %d", cases[i].story, worker_state(rig, "w"));
        rig_pass_time(rig, rig->settings->recovery_timeout_ms);
        assert_int_equal(worker_state(rig, "w"), WORKER(DEAD));
    }
}

TEST(the_same_holds_for_a_spark_driver)
{
    static const ProtobufCBinaryData opaque = {1, (uint8_t *)"x"};
    for (int answers = false; answers <= true; answers++) {
        g_autoptr(Rig) rig = rig_new_leader();
        struct rig_peer app = rig_register(
            rig, PB(RegisterApplication, .description = PB(ApplicationDescription, .command = JVM),
                    .driver = PB(Endpoint, .host = "d", .port = 1, .spark_reference = opaque)));
        if (answers)
            answer_probe(rig, 0);
        fail_over_to_refusal(rig);
        assert_int_equal(rig_details(rig, app.id)->app->state,
                         answers ? FS__APP_STATE__APP_FINISHED : FS__APP_STATE__APP_UNKNOWN);
    }
}

TEST(a_probe_that_we_could_not_make_is_made_again)
{
    g_autoptr(Rig) rig = rig_new_leader();
    link_id link = come_back(rig, 7, NULL);
    master_on_link(rig->master, rig->now,
                   &(struct link_event){LINK_CLOSED, rig->last_dial, .local_shortage = true});
    rig_forget_unread(rig);
    rig_pass_time(rig, 1000);
    answer_probe(rig, 7);

    rig_link_event(rig, link, LINK_CLOSED);
    rig_link_event(rig, rig->last_dial, LINK_REFUSED);
    assert_int_equal(worker_state(rig, "w"), WORKER(DEAD));
}

TEST(most_probes_of_a_burst_wait_until_it_has_passed)
{
    g_autoptr(Rig) rig = rig_new_leader();
    for (int i = 0; i < 200; i++) {
        g_autofree char *id = g_strdup_printf("w%d", i);
        rig_send(rig, rig_link(rig),
                 PB(RegisterWorker, .description = rig_describe_worker(rig, id, 1, 1, 0)));
    }
    int probes = 0;
    for (rig_pass_time(rig, 1500); TAKE(rig, NO_LINK, HELLO);)
        probes++;
    assert_in_range(probes, 1, 30);
    for (rig_pass_time(rig, 1000); TAKE(rig, NO_LINK, HELLO);)
        probes++;
    assert_int_equal(probes, 200);
}

TEST(workers_behind_two_nats_may_give_the_same_address)
{
    g_autoptr(Rig) rig = rig_new_leader();
    come_back(rig, 7, NULL);
    rig_elect(rig);
    Fs__WorkerDescription twin = *rig_describe_worker(rig, "w", 1, 1, 0);
    twin.id = "twin";
    rig_send(rig, rig_link(rig), PB(RegisterWorker, .description = &twin, .serial = 1));
    assert_int_equal(worker_state(rig, "w"), WORKER(UNKNOWN));
}

/* ---- Work that outlives its worker ---- */

TEST(a_worker_whose_processes_outlive_it_is_awaited_until_the_first_of_two_timeouts)
{
    static const struct {
        int64_t orphan_timeout_ms, listens_at_ms, awaited_ms;
    } cases[] = {{5000, -1, 5000}, {5000, 3000, 9000}, {3600000, -1, 60000}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_new_leader();
        Fs__WorkerDescription *description = rig_describe_worker(rig, "w", 1, 1, 0);
        description->orphan_timeout_ms = cases[i].orphan_timeout_ms;
        link_id link = rig_link(rig);
        rig_send(rig, link, PB(RegisterWorker, .description = description, .serial = 1));
        answer_probe(rig, description->process_id);

        rig_link_event(rig, link, LINK_CLOSED);
        for (int64_t ms = 0; ms < cases[i].awaited_ms; ms += 1000) {
            rig_wake(rig);
            rig_link_event(rig, rig->last_dial,
                           ms == cases[i].listens_at_ms ? LINK_OPENED : LINK_REFUSED);
            assert_int_equal(worker_state(rig, "w"), WORKER(UNKNOWN));
            rig_pass_time(rig, 1000);
        }
        rig_link_event(rig, rig->last_dial, LINK_REFUSED);
        assert_int_equal(worker_state(rig, "w"), WORKER(DEAD));
    }
}

TEST(an_adoption_keeps_the_bookings_and_ends_a_drain)
{
    g_autoptr(Rig) rig = rig_new_leader();
    link_id link = come_back(rig, 7, NULL);
    const char *driver = rig_submit(rig, SMALL_DRIVER());
    Fs__Process *process = EXPECT(rig, link, LAUNCH_DRIVER)->launch_driver->process;
    assert_true(drain(rig, true));

    Fs__WorkerDescription *description = rig_describe_worker(rig, "w", 1, 1, 0);
    description->process_id = 7;
    description->adoptions = 1;
    link = rig_link(rig);
    rig_send(rig, link,
             PB(RegisterWorker, .description = description, .serial = link, .n_processes = 1,
                .processes = &process));
    assert_null(TAKE(rig, link, KILL_DRIVER));
    assert_int_equal(driver_state(rig, driver), DRIVER(RUNNING));
    assert_false(rig_details(rig, "w")->worker->drained);
}

/* ---- A busy leader ---- */

TEST(nobody_times_out_in_one_long_round_of_the_loop)
{
    g_autoptr(Rig) rig = rig_new_leader();
    struct rig_peer worker = rig_add_worker(rig, "w", 1, 1, 0);
    for (int64_t ms = 0; ms < 3 * rig->settings->worker_timeout_ms; ms += 100) {
        rig->now.steady_ms += 100;
        assert_int_equal(worker_state(rig, "w"), WORKER(ALIVE));
    }
    assert_true(master_deadline_ms(rig->master) <= rig->now.steady_ms);
    rig_wake(rig);

    rig_send(rig, worker.link, PB(Heartbeat, .worker_id = "w"));
    rig_pass_time(rig, rig->settings->worker_timeout_ms - 1);
    assert_int_equal(worker_state(rig, "w"), WORKER(ALIVE));
    rig_pass_time(rig, 1);
    assert_int_equal(worker_state(rig, "w"), WORKER(DEAD));
}

/* ---- Drains ---- */

TEST(a_drain_outlasts_its_workers_timeout_and_a_failover)
{
    g_autoptr(Rig) rig = rig_new_leader();
    come_back(rig, 7, NULL);
    drain(rig, true);
    rig_submit(rig, SMALL_DRIVER());
    rig_pass_time(rig, 2 * persistence_ms(rig));
    rig_elect(rig);
    assert_int_equal(master_state(rig->master), FS__MASTER_STATE__MASTER_ALIVE);
    assert_int_equal(worker_state(rig, "w"), WORKER(DEAD));

    link_id link = come_back(rig, 7, NULL);
    assert_null(TAKE(rig, link, LAUNCH_DRIVER));
    rig_elect(rig);
    link = come_back(rig, 7, NULL);
    assert_null(TAKE(rig, link, LAUNCH_DRIVER));
    drain(rig, false);
    EXPECT(rig, link, LAUNCH_DRIVER);
}

TEST(the_drain_of_a_dead_worker_ends_when_it_is_undone_or_the_worker_restarts)
{
    for (int restarts = false; restarts <= true; restarts++) {
        g_autoptr(Rig) rig = rig_new_leader();
        come_back(rig, 7, NULL);
        drain(rig, true);
        rig_pass_time(rig, 2 * persistence_ms(rig));
        if (restarts) {
            come_back(rig, 8, NULL);
            assert_false(rig_details(rig, "w")->worker->drained);
            continue;
        }
        assert_true(drain(rig, false));
        assert_int_equal(g_hash_table_size(rig->stored[FOLDER_WORKERS]), 0);
        rig_pass_time(rig, persistence_ms(rig));
        assert_contains(rig_details(rig, "w")->message, "no worker");
    }
}

TEST(a_worker_that_was_decommissioned_while_it_was_away_is_told_when_it_is_back)
{
    g_autoptr(Rig) rig = rig_new_leader();
    rig_link_event(rig, come_back(rig, 7, NULL), LINK_CLOSED);
    rig_ask(rig, PB(DecommissionWorkersOnHosts, .n_hosts = 1, .hosts = (char *[]){"w"}));
    rig_pass_time(rig, rig->settings->worker_timeout_ms);
    rig_elect(rig);
    EXPECT(rig, come_back(rig, 7, NULL), DECOMMISSION_WORKER);
}

/* ---- Launches that were never confirmed ---- */

/* Launches a driver on "w", which then times out. "other" has room for the driver. */
static const Fs__Process *lose_launch(struct rig *rig, bool confirmed)
{
    link_id link = come_back(rig, 7, NULL);
    rig_submit(rig, SMALL_DRIVER());
    const Fs__Process *process = EXPECT(rig, link, LAUNCH_DRIVER)->launch_driver->process;
    if (confirmed)
        rig_report(rig, link, process, FS__PROCESS_STATE__PROCESS_RUNNING, -1);
    rig_elect(rig);
    rig_pass_time(rig, rig->settings->recovery_timeout_ms);
    rig_elect(rig);
    rig_add_worker(rig, "other", 1, 1, 0);
    assert_null(TAKE(rig, NO_LINK, LAUNCH_DRIVER));
    return process;
}

TEST(a_driver_that_its_worker_never_started_runs_elsewhere_once_that_is_certain)
{
    g_autoptr(Rig) rig = rig_new_leader();
    const char *id = lose_launch(rig, false)->id->owner;
    assert_int_equal(driver_state(rig, id), DRIVER(UNKNOWN));
    assert_contains(rig_details(rig, id)->driver->waiting_reason, "worker w timed out");
    come_back(rig, 7, NULL);
    assert_string_equal(EXPECT(rig, NO_LINK, LAUNCH_DRIVER)->launch_driver->process->id->owner, id);
}

TEST(one_that_it_did_start_runs_on_there)
{
    g_autoptr(Rig) rig = rig_new_leader();
    const Fs__Process *process = lose_launch(rig, false);
    link_id link = come_back(rig, 7, process);
    assert_null(TAKE(rig, link, KILL_DRIVER));
    assert_null(TAKE(rig, NO_LINK, LAUNCH_DRIVER));
    assert_int_equal(driver_state(rig, process->id->owner), DRIVER(RUNNING));
}

TEST(one_that_may_have_run_never_runs_again)
{
    enum ending {
        CONFIRMED,
        WORKER_RESTARTS,
        WORKER_STAYS_AWAY,
        KILLED,
    };
    for (enum ending ending = CONFIRMED; ending <= KILLED; ending++) {
        g_autoptr(Rig) rig = rig_new_leader();
        char *id = lose_launch(rig, ending == CONFIRMED)->id->owner;
        if (ending == WORKER_RESTARTS)
            come_back(rig, 8, NULL);
        else if (ending == WORKER_STAYS_AWAY)
            rig_pass_time(rig, persistence_ms(rig));
        else if (ending == KILLED)
            rig_ask(rig, PB(RequestKillDriver, .driver_id = id));
        assert_int_equal(driver_state(rig, id), ending == KILLED ? DRIVER(KILLED) : DRIVER(ERROR));
        assert_null(TAKE(rig, NO_LINK, LAUNCH_DRIVER));
        assert_int_equal(g_hash_table_contains(rig->stored[FOLDER_WORKERS], "w"),
                         ending == WORKER_RESTARTS);
    }
}

TEST(a_probe_that_got_no_answer_is_made_again)
{
    g_autoptr(Rig) rig = rig_new_leader();
    come_back(rig, 7, NULL);
    rig_link_event(rig, rig->last_dial, LINK_CLOSED);
    rig_forget_unread(rig);
    rig_pass_time(rig, 5000);
    answer_probe(rig, 7);
    fail_over_to_refusal(rig);
    assert_int_equal(worker_state(rig, "w"), WORKER(DEAD));
}

TEST(a_drained_worker_leaves_the_lists_once_its_rebooted_host_refuses_a_probe)
{
    g_autoptr(Rig) rig = rig_new_leader();
    rig->settings->dead_worker_persistence = 0;
    come_back(rig, 7, NULL);
    answer_probe(rig, 7);
    drain(rig, true);
    rig_pass_time(rig, rig->settings->worker_timeout_ms);
    rig_link_event(rig, rig->last_dial, LINK_CLOSED);
    rig_pass_time(rig, rig->settings->worker_timeout_ms);
    assert_true(rig_details(rig, "w")->worker->drained);

    rig_link_event(rig, rig->last_dial, LINK_REFUSED);
    assert_int_equal(g_hash_table_size(rig->stored[FOLDER_WORKERS]), 0);
    assert_contains(rig_details(rig, "w")->message, "no worker");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refusal_is_proof_only_from_an_address_that_has_answered_as_the_worker),
        cmocka_unit_test(the_same_holds_for_a_spark_driver),
        cmocka_unit_test(
            a_worker_whose_processes_outlive_it_is_awaited_until_the_first_of_two_timeouts),
        cmocka_unit_test(an_adoption_keeps_the_bookings_and_ends_a_drain),
        cmocka_unit_test(a_probe_that_we_could_not_make_is_made_again),
        cmocka_unit_test(most_probes_of_a_burst_wait_until_it_has_passed),
        cmocka_unit_test(workers_behind_two_nats_may_give_the_same_address),
        cmocka_unit_test(nobody_times_out_in_one_long_round_of_the_loop),
        cmocka_unit_test(a_drain_outlasts_its_workers_timeout_and_a_failover),
        cmocka_unit_test(the_drain_of_a_dead_worker_ends_when_it_is_undone_or_the_worker_restarts),
        cmocka_unit_test(
            a_worker_that_was_decommissioned_while_it_was_away_is_told_when_it_is_back),
        cmocka_unit_test(
            a_driver_that_its_worker_never_started_runs_elsewhere_once_that_is_certain),
        cmocka_unit_test(one_that_it_did_start_runs_on_there),
        cmocka_unit_test(one_that_may_have_run_never_runs_again),
        cmocka_unit_test(a_probe_that_got_no_answer_is_made_again),
        cmocka_unit_test(a_drained_worker_leaves_the_lists_once_its_rebooted_host_refuses_a_probe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
