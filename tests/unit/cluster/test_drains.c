/* Drains with a deadline, kept drains, and what remains on a drained worker. */
#include "cluster/state/executor.h"
#include "tests/unit/cluster/rig.h"

#define PROCESS(name) FS__PROCESS_STATE__PROCESS_##name
#define DRIVER(name) FS__DRIVER_STATE__DRIVER_##name
#define DRAIN(rig, id, ...) \
    assert_true(rig_order(rig, PB(RequestDrain, .worker_id = (id), __VA_ARGS__), "")->success)
#define DEADLINE .drained = true, .deadline_in_ms = DEADLINE_MS
#define KEEP .drained = true, .keep = true
#define UNDO .drained = false

enum {
    DEADLINE_MS = 10 * 1000,
};

static const ProtobufCBinaryData opaque = {1, (uint8_t *)"x"};

/* No worker needs to send heartbeats to it. */
static struct rig *patient_leader(void)
{
    struct rig *rig = rig_new();
    rig->settings->worker_timeout_ms = rig->settings->recovery_timeout_ms = 100 * 1000;
    rig->settings->dead_worker_persistence = 1;
    rig_elect(rig);
    return rig;
}

static const Fs__WorkerSummary *summary(struct rig *rig, const char *id)
{
    return rig_details(rig, id)->worker;
}

/* Registers a worker of one core, which lists @process unless that is NULL. */
static link_id arrive(struct rig *rig, const char *id, const char *host, uint64_t process_id,
                      const Fs__Process *process)
{
    link_id link = rig_link(rig);
    Fs__WorkerDescription description = *rig_describe_worker(rig, id, 1, 4096, 0);
    description.endpoint = PB(Endpoint, .host = (char *)host, .port = g_str_hash(id) % 1000 + 1);
    description.process_id = process_id;
    rig_send(rig, link,
             PB(RegisterWorker, .description = &description, .serial = link,
                .n_processes = process != NULL, .processes = (Fs__Process **)&process));
    EXPECT(rig, link, REGISTERED_WORKER);
    return link;
}

static struct rig_peer add_spark_app(struct rig *rig)
{
    return rig_register(
        rig, PB(RegisterApplication,
                .driver = PB(Endpoint, .host = "driver", .port = 1, .spark_reference = opaque),
                .description = PB(ApplicationDescription, .default_profile = ONE_EXECUTOR,
                                  .command = JVM, .spark_description = opaque)));
}

static struct rig_peer add_batch_app(struct rig *rig)
{
    Fs__ApplicationDescription *batch = PB(ApplicationDescription, .run_to_completion = true,
                                           .default_profile = ONE_EXECUTOR, .command = PROGRAM);
    return rig_register(rig, PB(RegisterApplication, .token = "t", .description = batch));
}

static const Fs__ExecutorUpdated *expect_update(struct rig *rig, link_id app,
                                                Fs__ProcessState state)
{
    const Fs__ExecutorUpdated *update = EXPECT(rig, app, EXECUTOR_UPDATED)->executor_updated;
    assert_int_equal(update->status->state, state);
    return update;
}

/* ---- Executors ---- */

/* A Spark app whose one executor runs on the worker "w". */
struct scene {
    link_id worker;
    struct rig_peer app;
    char *token; /* if the app is native */
    const Fs__Process *executor;
};

static struct scene start_executor(struct rig *rig, struct rig_peer app)
{
    struct scene scene = {.worker = arrive(rig, "w", "w", 1, NULL), .app = app};
    scene.executor = EXPECT(rig, scene.worker, LAUNCH_EXECUTOR)->launch_executor->process;
    rig_report(rig, scene.worker, scene.executor, PROCESS(RUNNING), -1);
    rig_forget_unread(rig);
    return scene;
}

static void fail_over(struct rig *rig, struct scene *scene)
{
    rig_elect(rig);
    scene->worker = arrive(rig, "w", "w", 1, scene->executor);
}

static void bring_app_back(struct rig *rig, struct scene *scene)
{
    scene->app.link = rig_link(rig);
    rig_send(rig, scene->app.link,
             PB(MasterChangeAcknowledged, .app_id = scene->app.id, .token = scene->token));
}

static void expect_kill_after(struct rig *rig, link_id worker, int64_t ms)
{
    rig_pass_time(rig, ms - 1);
    assert_null(TAKE(rig, worker, KILL_EXECUTOR));
    rig_forget_unread(rig);
    rig_pass_time(rig, 1);
    EXPECT(rig, worker, KILL_EXECUTOR);
}

TEST(an_executor_is_replaced_at_once_and_killed_after_the_deadline)
{
    g_autoptr(Rig) rig = patient_leader();
    rig->settings->max_executor_retries = 1;
    struct scene scene = start_executor(rig, add_spark_app(rig));
    link_id spare = arrive(rig, "spare", "spare", 1, NULL);
    assert_null(TAKE(rig, spare, LAUNCH_EXECUTOR));

    DRAIN(rig, "w", DEADLINE);
    assert_string_equal(expect_update(rig, scene.app.link, PROCESS(DECOMMISSIONED))->worker_host,
                        "");
    EXPECT(rig, spare, LAUNCH_EXECUTOR);
    rig_pass_time(rig, DEADLINE_MS);
    expect_update(rig, scene.app.link, PROCESS(DECOMMISSIONED));
    expect_kill_after(rig, scene.worker, NOTICE_MS);

    rig_forget_unread(rig);
    rig_report(rig, scene.worker, scene.executor, PROCESS(KILLED), 143);
    const Fs__ExecutorUpdated *end = expect_update(rig, scene.app.link, PROCESS(LOST));
    assert_false(end->status->exit_code_known);
    assert_string_equal(end->worker_host, "");
    assert_int_equal(summary(rig, "w")->n_processes, 0);
    rig_pass_time(rig, 2 * NOTICE_MS);
    assert_null(TAKE(rig, scene.app.link, EXECUTOR_UPDATED));
}

TEST(a_kill_does_not_leave_with_a_warning_that_the_store_has_held_back)
{
    g_autoptr(Rig) rig = patient_leader();
    struct scene scene = start_executor(rig, add_spark_app(rig));
    rig->store_is_stuck = true;
    rig_send(rig, rig_link(rig),
             PB(RequestDrain, .worker_id = "w", .drained = true, .deadline_in_ms = 1));
    rig_pass_time(rig, 1);

    /* The process is paused, so it does not see that the store has stalled. */
    rig->now.steady_ms += NOTICE_MS;
    rig_wake(rig);
    rig_unstick_store(rig);
    expect_update(rig, scene.app.link, PROCESS(DECOMMISSIONED));
    rig_pass_time(rig, NOTICE_MS / 2 - 1);
    assert_null(TAKE(rig, scene.worker, KILL_EXECUTOR));
    rig_pass_time(rig, NOTICE_MS);
    EXPECT(rig, scene.worker, KILL_EXECUTOR);
}

TEST(a_plain_drain_tells_nobody_and_takes_no_deadline_back)
{
    g_autoptr(Rig) rig = patient_leader();
    struct scene scene = start_executor(rig, add_spark_app(rig));
    DRAIN(rig, "w", .drained = true);
    rig_pass_time(rig, DEADLINE_MS);
    assert_null(TAKE(rig, scene.app.link, EXECUTOR_UPDATED));

    DRAIN(rig, "w", DEADLINE);
    DRAIN(rig, "w", .drained = true);
    expect_kill_after(rig, scene.worker, DEADLINE_MS + NOTICE_MS);
}

TEST(a_second_deadline_replaces_the_first)
{
    g_autoptr(Rig) rig = patient_leader();
    struct scene scene = start_executor(rig, add_spark_app(rig));
    DRAIN(rig, "w", DEADLINE);
    rig_pass_time(rig, DEADLINE_MS + NOTICE_MS / 2);
    DRAIN(rig, "w", DEADLINE);
    expect_kill_after(rig, scene.worker, DEADLINE_MS + NOTICE_MS);
}

TEST(a_failover_neither_loses_nor_restarts_a_deadline)
{
    g_autoptr(Rig) rig = patient_leader();
    struct scene scene = start_executor(rig, add_spark_app(rig));
    DRAIN(rig, "w", DEADLINE);
    rig_pass_time(rig, DEADLINE_MS / 2);
    fail_over(rig, &scene);
    bring_app_back(rig, &scene);
    expect_update(rig, scene.app.link, PROCESS(DECOMMISSIONED));
    assert_int_equal(rig_details(rig, scene.app.id)->app->cores, 0);
    expect_kill_after(rig, scene.worker, DEADLINE_MS / 2 + NOTICE_MS);
}

TEST(no_executor_is_killed_until_its_app_is_back_and_warned)
{
    g_autoptr(Rig) rig = patient_leader();
    struct scene scene = start_executor(rig, add_spark_app(rig));
    fail_over(rig, &scene);
    rig_pass_time(rig, rig->settings->recovery_grace_ms);
    DRAIN(rig, "w", DEADLINE);
    rig_pass_time(rig, DEADLINE_MS + 5 * NOTICE_MS);
    bring_app_back(rig, &scene);
    expect_update(rig, scene.app.link, PROCESS(DECOMMISSIONED));
    expect_kill_after(rig, scene.worker, 2 * NOTICE_MS);
}

TEST(undoing_replaces_a_warned_executor_even_across_a_failover)
{
    for (int failover = false; failover <= true; failover++) {
        g_autoptr(Rig) rig = patient_leader();
        struct scene scene = start_executor(rig, add_spark_app(rig));
        DRAIN(rig, "w", DEADLINE);
        DRAIN(rig, "w", UNDO);
        if (failover) {
            fail_over(rig, &scene);
            bring_app_back(rig, &scene);
        }
        expect_kill_after(rig, scene.worker, (1 + failover) * NOTICE_MS);
        rig_report(rig, scene.worker, scene.executor, PROCESS(KILLED), 143);
        EXPECT(rig, scene.worker, LAUNCH_EXECUTOR);
        rig_pass_time(rig, 2 * DEADLINE_MS);
        assert_null(TAKE(rig, scene.worker, KILL_EXECUTOR));
    }
}

TEST(an_undone_deadline_kills_nothing_on_a_decommissioned_worker)
{
    g_autoptr(Rig) rig = patient_leader();
    struct scene scene = start_executor(rig, add_spark_app(rig));
    rig_send(rig, scene.worker, PB(WorkerDecommissioning));
    DRAIN(rig, "w", DEADLINE);
    DRAIN(rig, "w", UNDO);
    rig_pass_time(rig, 2 * DEADLINE_MS);
    assert_null(TAKE(rig, scene.worker, KILL_EXECUTOR));
}

TEST(an_executor_that_runs_to_completion_never_runs_twice_at_once)
{
    g_autoptr(Rig) rig = patient_leader();
    struct scene scene = start_executor(rig, add_batch_app(rig));
    link_id spare = arrive(rig, "spare", "spare", 1, NULL);
    DRAIN(rig, "w", DEADLINE);
    DRAIN(rig, "w", UNDO);
    rig_pass_time(rig, 2 * DEADLINE_MS);
    assert_null(TAKE(rig, scene.worker, KILL_EXECUTOR));

    DRAIN(rig, "w", DEADLINE);
    expect_kill_after(rig, scene.worker, DEADLINE_MS + NOTICE_MS);
    assert_int_equal(summary(rig, "spare")->n_processes, 0);
    rig_forget_unread(rig);
    rig_report(rig, scene.worker, scene.executor, PROCESS(KILLED), 0); /* it caught the signal */
    assert_int_equal(expect_update(rig, scene.app.link, PROCESS(LOST))->completed_executors, 0);
    EXPECT(rig, spare, LAUNCH_EXECUTOR);
}

TEST(the_next_leader_takes_no_killed_executor_for_completed)
{
    for (unsigned round = 0; round < 4; round++) {
        bool undone = round & 1; /* then the store keeps no trace of the drain */
        bool is_batch = round & 2;
        g_autoptr(Rig) rig = patient_leader();
        struct scene scene =
            start_executor(rig, is_batch ? add_batch_app(rig) : add_spark_app(rig));
        if (undone)
            rig_send(rig, scene.worker, PB(WorkerDecommissioning));
        DRAIN(rig, "w", DEADLINE);
        expect_kill_after(rig, scene.worker, DEADLINE_MS + NOTICE_MS);
        if (undone)
            DRAIN(rig, "w", UNDO);
        else
            DRAIN(rig, "w", DEADLINE);
        fail_over(rig, &scene);
        if (is_batch)
            scene.token = "t";
        bring_app_back(rig, &scene);
        rig_forget_unread(rig);
        rig_report(rig, scene.worker, scene.executor, PROCESS(KILLED), 0);
        assert_int_equal(expect_update(rig, scene.app.link, PROCESS(LOST))->completed_executors, 0);
    }
}

TEST(shuffle_files_remain_until_their_app_ends_or_the_deadline_passes)
{
    for (int app_ends = false; app_ends <= true; app_ends++) {
        g_autoptr(Rig) rig = patient_leader();
        struct scene scene = start_executor(rig, add_spark_app(rig));
        DRAIN(rig, "w", DEADLINE);
        rig_report(rig, scene.worker, scene.executor, PROCESS(EXITED), 0);
        assert_int_equal(summary(rig, "w")->n_shuffle_apps, 1);
        assert_string_equal(summary(rig, "w")->shuffle_apps[0], scene.app.id);
        if (app_ends)
            rig_send(rig, scene.app.link, PB(UnregisterApplication, .app_id = scene.app.id));
        else
            rig_pass_time(rig, DEADLINE_MS);
        assert_int_equal(summary(rig, "w")->n_shuffle_apps, 0);
    }
}

TEST(a_plain_program_leaves_no_shuffle_files)
{
    g_autoptr(Rig) rig = patient_leader();
    start_executor(rig, rig_add_app(rig, ONE_EXECUTOR, 0));
    assert_int_equal(summary(rig, "w")->n_shuffle_apps, 0);
}

/* ---- Drivers ---- */

static const Fs__Process *start_driver(struct rig *rig, link_id worker, bool supervise)
{
    rig_submit(rig, SMALL_DRIVER(.supervise = supervise));
    const Fs__Process *driver = EXPECT(rig, worker, LAUNCH_DRIVER)->launch_driver->process;
    rig_report(rig, worker, driver, PROCESS(RUNNING), -1);
    return driver;
}

TEST(a_supervised_driver_moves_once_its_old_copy_has_ended)
{
    static const struct {
        const char *story;
        bool failover;
        bool killed_by_user;
        Fs__ProcessState end;
        int exit_code;
        Fs__DriverState state;
    } cases[] = {
        {"the signal ends it", false, false, PROCESS(KILLED), 143, DRIVER(RUNNING)},
        {"it catches the signal", false, false, PROCESS(KILLED), 0, DRIVER(RUNNING)},
        {"the next leader hears of that", true, false, PROCESS(KILLED), 0, DRIVER(RUNNING)},
        {"it has just finished", false, false, PROCESS(EXITED), 0, DRIVER(FINISHED)},
        {"a user kills it meanwhile", false, true, PROCESS(KILLED), 143, DRIVER(KILLED)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = patient_leader();
        link_id worker = arrive(rig, "w", "w", 1, NULL);
        const Fs__Process *driver = start_driver(rig, worker, true);
        DRAIN(rig, "w", DEADLINE);
        rig_pass_time(rig, DEADLINE_MS - 1);
        assert_null(TAKE(rig, worker, KILL_DRIVER));
        rig_pass_time(rig, 1);
        if (cases[i].failover) {
            DRAIN(rig, "w", UNDO); /* so that only the driver's own record tells of the move */
            DRAIN(rig, "w", .drained = true);
            rig_elect(rig);
            worker = arrive(rig, "w", "w", 1, driver);
        }
        EXPECT(rig, worker, KILL_DRIVER);
        link_id spare = arrive(rig, "spare", "spare", 1, NULL);
        assert_null(TAKE(rig, spare, LAUNCH_DRIVER));
        if (cases[i].killed_by_user)
            rig_ask(rig, PB(RequestKillDriver, .driver_id = driver->id->owner));

        rig_report(rig, worker, driver, cases[i].end, cases[i].exit_code);
        Fs__DriverState reached = rig_details(rig, driver->id->owner)->driver->state;
        if (reached != cases[i].state)
            fail_msg("%s: its state is %d", cases[i].story, reached);
        assert_int_equal(summary(rig, "spare")->n_processes, reached == DRIVER(RUNNING));
        assert_int_equal(summary(rig, "w")->state, FS__WORKER_STATE__WORKER_ALIVE);
    }
}

TEST(an_unsupervised_driver_is_named_and_never_killed)
{
    g_autoptr(Rig) rig = patient_leader();
    link_id worker = arrive(rig, "w", "w", 1, NULL);
    const Fs__Process *driver = start_driver(rig, worker, false);
    DRAIN(rig, "w", DEADLINE);
    rig_pass_time(rig, 3 * DEADLINE_MS);
    assert_null(TAKE(rig, worker, KILL_DRIVER));
    assert_int_equal(summary(rig, "w")->n_unsupervised_drivers, 1);
    assert_string_equal(summary(rig, "w")->unsupervised_drivers[0], driver->id->owner);
}

/* ---- Kept drains ---- */

static void stop_worker(struct rig *rig, link_id worker)
{
    rig_send(rig, worker, PB(WorkerStopping));
    rig_link_event(rig, worker, LINK_CLOSED);
}

TEST(only_a_kept_drain_outlasts_a_restart)
{
    for (int keep = false; keep <= true; keep++) {
        g_autoptr(Rig) rig = patient_leader();
        arrive(rig, "w", "host", 1, NULL);
        DRAIN(rig, "w", DEADLINE, .keep = keep);
        rig_submit(rig, SMALL_DRIVER());
        arrive(rig, "w", "host", 2, NULL);
        assert_int_equal(summary(rig, "w")->drained, keep);
        assert_int_equal(summary(rig, "w")->n_processes, !keep);
    }
}

TEST(a_worker_that_adopts_its_processes_keeps_a_deadline_only_with_a_kept_drain)
{
    for (int keep = false; keep <= true; keep++) {
        g_autoptr(Rig) rig = patient_leader();
        struct scene scene = start_executor(rig, add_spark_app(rig));
        DRAIN(rig, "w", DEADLINE, .keep = keep);
        Fs__WorkerDescription successor = *summary(rig, "w")->description;
        successor.adoptions++;
        link_id link = rig_link(rig);
        rig_send(rig, link,
                 PB(RegisterWorker, .description = &successor, .serial = link, .n_processes = 1,
                    .processes = (Fs__Process **)&scene.executor));
        assert_int_equal(summary(rig, "w")->drained, keep);
        expect_kill_after(rig, link, keep * DEADLINE_MS + NOTICE_MS);
    }
}

TEST(a_host_stays_drained_through_a_long_absence_and_leaves_no_record_behind)
{
    g_autoptr(Rig) rig = patient_leader();
    link_id old = arrive(rig, "old", "host", 1, NULL);
    DRAIN(rig, "old", KEEP);
    stop_worker(rig, old);
    for (int term = 0; term < 2; term++) {
        rig_pass_time(rig, 3 * rig->settings->worker_timeout_ms);
        rig_elect(rig);
    }
    rig_pass_time(rig, 2 * rig->settings->worker_timeout_ms);

    rig_submit(rig, SMALL_DRIVER());
    link_id young = arrive(rig, "young", "HOST", 2, NULL);
    for (int half = 0; half < 2; half++) {
        rig_pass_time(rig, rig->settings->worker_timeout_ms / 2);
        rig_send(rig, young, PB(Heartbeat, .worker_id = "young"));
    }
    assert_null(TAKE(rig, young, LAUNCH_DRIVER));
    assert_false(g_hash_table_contains(rig->stored[FOLDER_WORKERS], "old"));
    DRAIN(rig, "young", UNDO);
    EXPECT(rig, young, LAUNCH_DRIVER);
}

TEST(keeping_and_undoing_reach_the_whole_host_and_no_other)
{
    g_autoptr(Rig) rig = patient_leader();
    link_id first = arrive(rig, "first", "host", 1, NULL);
    arrive(rig, "second", "host", 2, NULL);
    arrive(rig, "kept-apart", "kept-apart", 3, NULL);
    DRAIN(rig, "first", KEEP);
    assert_true(summary(rig, "second")->drain_kept);
    assert_false(summary(rig, "kept-apart")->drained);

    DRAIN(rig, "kept-apart", KEEP);
    stop_worker(rig, first);
    DRAIN(rig, "second", UNDO);
    rig_elect(rig);
    arrive(rig, "third", "host", 4, NULL);
    assert_false(summary(rig, "third")->drained);
    assert_true(summary(rig, "kept-apart")->drain_kept);
}

TEST(a_host_that_is_down_can_be_kept_drained)
{
    g_autoptr(Rig) rig = patient_leader();
    arrive(rig, "old", "host", 1, NULL);
    rig_pass_time(rig, rig->settings->worker_timeout_ms);
    assert_false(rig_order(rig, PB(RequestDrain, .worker_id = "old", DEADLINE), "")->success);
    DRAIN(rig, "old", KEEP);
    rig_elect(rig);
    arrive(rig, "young", "host", 2, NULL);
    assert_true(summary(rig, "young")->drain_kept);
}

TEST(a_worker_is_told_of_its_drain_by_every_leader)
{
    g_autoptr(Rig) rig = patient_leader();
    link_id link = arrive(rig, "w", "host", 1, NULL);
    DRAIN(rig, "w", DEADLINE);
    int64_t deadline_ms = summary(rig, "w")->drain_deadline_ms;
    const Fs__RegisteredWorker *told = EXPECT(rig, link, REGISTERED_WORKER)->registered_worker;
    assert_true(told->duplicate && told->drained && !told->drain_kept && told->interval_ms > 0);
    assert_int_equal(told->drain_deadline_ms, deadline_ms);

    rig_elect(rig);
    link = rig_link(rig);
    rig_send(rig, link,
             PB(RegisterWorker, .description = summary(rig, "w")->description, .serial = link));
    told = EXPECT(rig, link, REGISTERED_WORKER)->registered_worker;
    assert_int_equal(told->drain_deadline_ms, deadline_ms);

    DRAIN(rig, "w", KEEP);
    link_id neighbour = arrive(rig, "new", "host", 2, NULL);
    assert_true(EXPECT(rig, neighbour, REGISTERED_WORKER)->registered_worker->drain_kept);
    rig_forget_unread(rig);
    DRAIN(rig, "new", UNDO);
    told = EXPECT(rig, link, REGISTERED_WORKER)->registered_worker;
    assert_false(told->drained || told->drain_kept || told->drain_deadline_ms);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_executor_is_replaced_at_once_and_killed_after_the_deadline),
        cmocka_unit_test(a_kill_does_not_leave_with_a_warning_that_the_store_has_held_back),
        cmocka_unit_test(a_plain_drain_tells_nobody_and_takes_no_deadline_back),
        cmocka_unit_test(a_second_deadline_replaces_the_first),
        cmocka_unit_test(a_failover_neither_loses_nor_restarts_a_deadline),
        cmocka_unit_test(no_executor_is_killed_until_its_app_is_back_and_warned),
        cmocka_unit_test(undoing_replaces_a_warned_executor_even_across_a_failover),
        cmocka_unit_test(an_undone_deadline_kills_nothing_on_a_decommissioned_worker),
        cmocka_unit_test(an_executor_that_runs_to_completion_never_runs_twice_at_once),
        cmocka_unit_test(the_next_leader_takes_no_killed_executor_for_completed),
        cmocka_unit_test(shuffle_files_remain_until_their_app_ends_or_the_deadline_passes),
        cmocka_unit_test(a_plain_program_leaves_no_shuffle_files),
        cmocka_unit_test(a_supervised_driver_moves_once_its_old_copy_has_ended),
        cmocka_unit_test(an_unsupervised_driver_is_named_and_never_killed),
        cmocka_unit_test(only_a_kept_drain_outlasts_a_restart),
        cmocka_unit_test(
            a_worker_that_adopts_its_processes_keeps_a_deadline_only_with_a_kept_drain),
        cmocka_unit_test(a_host_stays_drained_through_a_long_absence_and_leaves_no_record_behind),
        cmocka_unit_test(keeping_and_undoing_reach_the_whole_host_and_no_other),
        cmocka_unit_test(a_host_that_is_down_can_be_kept_drained),
        cmocka_unit_test(a_worker_is_told_of_its_drain_by_every_leader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
