#include "tests/unit/cluster/rig.h"

#define DIALECT "2.13/4.1"
#define JVM_DRIVER(...) \
    PB(DriverDescription, .cores = 1, .memory_mb = 1, .command = JVM, __VA_ARGS__)
#define LIST(Type, ...)                                                                   \
    PB(Type, .worker_id = "stock", .processes = (Fs__Process *[]){NULL, __VA_ARGS__} + 1, \
       .n_processes = G_N_ELEMENTS(((Fs__Process *[]){NULL, __VA_ARGS__})) - 1)

static const ProtobufCBinaryData opaque = {1, (uint8_t *)"x"};

static link_id register_on(struct rig *rig, link_id link)
{
    Fs__WorkerDescription description = *rig_describe_worker(rig, "stock", 4, 8192, 0);
    description.endpoint = PB(Endpoint, .host = "stock", .port = 1, .spark_reference = opaque,
                              .spark_dialect = DIALECT);
    rig_send(rig, link, PB(RegisterWorker, .description = &description));
    EXPECT(rig, link, REGISTERED_WORKER);
    return link;
}

static link_id add_stock_worker(struct rig *rig)
{
    link_id link = register_on(rig, rig_link(rig));
    rig_send(rig, link, LIST(WorkerLatestState));
    return link;
}

static struct rig_peer add_spark_app(struct rig *rig, char *dialect)
{
    return rig_register(
        rig, PB(RegisterApplication,
                .driver = PB(Endpoint, .host = "driver", .port = rig_link(rig) % 1000 + 1,
                             .spark_reference = opaque, .spark_dialect = dialect),
                .description = PB(ApplicationDescription,
                                  .default_profile = PB(Profile, .cores = 1, .target = 1),
                                  .command = JVM, .spark_description = opaque)));
}

/* As a stock worker names a driver. */
#define UNNUMBERED(driver_id) PB(Process, .id = PB(ProcessId, .driver = true, .owner = (driver_id)))

TEST(it_gets_only_what_it_can_run)
{
    g_autoptr(Rig) rig = rig_new_leader();
    link_id worker = add_stock_worker(rig);
    rig_add_app(rig, PB(Profile, .target = 1), 0);
    struct rig_peer other_version = add_spark_app(rig, "2.12/3.5");
    rig_submit(rig, PB(DriverDescription, .cores = 1, .memory_mb = 1, .command = PROGRAM));
    rig_submit(rig, JVM_DRIVER(.spark_dialect = "2.12"));
    assert_int_equal(rig_details(rig, "stock")->worker->n_processes, 0);
    assert_contains(rig_details(rig, other_version.id)->app->waiting_reason,
                    "1 worker has no Spark for Scala 2.12");

    add_spark_app(rig, DIALECT);
    assert_int_equal(
        EXPECT(rig, worker, LAUNCH_EXECUTOR)->launch_executor->description->spark_description.len,
        1);
    rig_submit(rig, JVM_DRIVER(.spark_dialect = "2.13"));
    rig_submit(rig, JVM_DRIVER());
    assert_int_equal(rig_details(rig, "stock")->worker->n_processes, 3);
}

TEST(a_list_does_not_undo_the_launches_that_it_crossed)
{
    g_autoptr(Rig) rig = rig_new_leader();
    link_id worker = add_stock_worker(rig);
    register_on(rig, worker);
    char *id = rig_submit(rig, JVM_DRIVER());
    EXPECT(rig, worker, LAUNCH_DRIVER);
    rig_send(rig, worker, LIST(WorkerLatestState));
    assert_int_equal(rig_details(rig, id)->driver->state, FS__DRIVER_STATE__DRIVER_RUNNING);
}

TEST(after_a_failover_a_missing_driver_is_an_error_and_a_repeated_list_adds_nothing)
{
    g_autoptr(Rig) rig = rig_new_leader();
    add_stock_worker(rig);
    char *kept = rig_submit(rig, JVM_DRIVER());
    char *missing = rig_submit(rig, JVM_DRIVER(.supervise = true));

    rig_elect(rig);
    link_id dialled = rig->last_dial;
    rig_link_event(rig, dialled, LINK_OPENED);
    EXPECT(rig, dialled, MASTER_CHANGED);
    for (int i = 0; i < 2; i++)
        rig_send(rig, dialled, LIST(WorkerSchedulerStateResponse, UNNUMBERED(kept)));
    assert_int_equal(master_state(rig->master), FS__MASTER_STATE__MASTER_ALIVE);
    assert_int_equal(rig_details(rig, kept)->driver->state, FS__DRIVER_STATE__DRIVER_RUNNING);
    assert_int_equal(rig_details(rig, missing)->driver->state, FS__DRIVER_STATE__DRIVER_ERROR);
    assert_int_equal(rig_details(rig, "stock")->worker->free->cores, 3);
}

TEST(a_driver_returns_to_it_only_when_its_old_copy_is_gone)
{
    g_autoptr(Rig) rig = rig_new_leader();
    link_id worker = add_stock_worker(rig);
    char *id = rig_submit(rig, JVM_DRIVER(.supervise = true));
    rig_pass_time(rig, rig->settings->worker_timeout_ms);
    worker = rig_link(rig);
    rig_send(rig, worker, PB(Heartbeat, .worker_id = "stock"));
    EXPECT(rig, worker, RECONNECT_WORKER);

    worker = register_on(rig, rig_link(rig));
    rig_send(rig, worker, LIST(WorkerLatestState, UNNUMBERED(id)));
    EXPECT(rig, worker, KILL_DRIVER);
    assert_null(TAKE(rig, worker, LAUNCH_DRIVER));
    rig_report(rig, worker, UNNUMBERED(id), FS__PROCESS_STATE__PROCESS_KILLED, -1);
    EXPECT(rig, worker, LAUNCH_DRIVER);
    rig_report(rig, worker, UNNUMBERED(id), FS__PROCESS_STATE__PROCESS_EXITED, 0);
    assert_int_equal(rig_details(rig, id)->driver->state, FS__DRIVER_STATE__DRIVER_FINISHED);
}

TEST(a_supervised_driver_that_it_kills_as_it_stops_is_placed_elsewhere)
{
    g_autoptr(Rig) rig = rig_new_leader();
    link_id worker = add_stock_worker(rig);
    char *id = rig_submit(rig, JVM_DRIVER(.supervise = true));
    rig_report(rig, worker, UNNUMBERED(id), FS__PROCESS_STATE__PROCESS_KILLED, -1);
    rig_add_worker(rig, "ours", 1, 1, 0);
    assert_string_equal(rig_details(rig, id)->driver->worker_id, "ours");
}

TEST(it_gets_nothing_until_it_has_said_what_it_runs)
{
    g_autoptr(Rig) rig = rig_new_leader();
    rig_submit(rig, JVM_DRIVER());
    link_id worker = register_on(rig, rig_link(rig));
    assert_null(TAKE(rig, worker, LAUNCH_DRIVER));
    rig_send(rig, worker, LIST(WorkerLatestState));
    EXPECT(rig, worker, LAUNCH_DRIVER);
}

TEST(a_list_on_a_link_that_it_has_left_undoes_nothing)
{
    g_autoptr(Rig) rig = rig_new_leader();
    link_id left = register_on(rig, rig_link(rig));
    char *id = rig_submit(rig, JVM_DRIVER());
    EXPECT(rig, add_stock_worker(rig), LAUNCH_DRIVER);
    rig_send(rig, left, LIST(WorkerLatestState));
    EXPECT(rig, left, RECONNECT_WORKER);
    assert_int_equal(rig_details(rig, id)->driver->state, FS__DRIVER_STATE__DRIVER_RUNNING);
}

TEST(an_end_on_a_link_that_it_has_left_counts_unless_it_may_be_an_earlier_copy)
{
    g_autoptr(Rig) rig = rig_new_leader();
    link_id left = add_stock_worker(rig);
    char *plain = rig_submit(rig, JVM_DRIVER());
    char *supervised = rig_submit(rig, JVM_DRIVER(.supervise = true));
    struct rig_peer app = add_spark_app(rig, DIALECT);
    const Fs__Process *executor = EXPECT(rig, left, LAUNCH_EXECUTOR)->launch_executor->process;
    rig_send(rig, rig_link(rig), LIST(WorkerSchedulerStateResponse)); /* sent earlier, and late */
    register_on(rig, rig_link(rig));
    rig_forget_unread(rig);

    rig_report(rig, rig_link(rig), executor, FS__PROCESS_STATE__PROCESS_EXITED, 0);
    assert_null(TAKE(rig, app.link, EXECUTOR_UPDATED));
    rig_report(rig, left, executor, FS__PROCESS_STATE__PROCESS_EXITED, 0);
    assert_int_equal(EXPECT(rig, app.link, EXECUTOR_UPDATED)->executor_updated->status->state,
                     FS__PROCESS_STATE__PROCESS_EXITED);

    rig_report(rig, left, UNNUMBERED(plain), FS__PROCESS_STATE__PROCESS_EXITED, 0);
    rig_report(rig, left, UNNUMBERED(supervised), FS__PROCESS_STATE__PROCESS_EXITED, 0);
    assert_int_equal(rig_details(rig, plain)->driver->state, FS__DRIVER_STATE__DRIVER_FINISHED);
    assert_int_equal(rig_details(rig, supervised)->driver->state, FS__DRIVER_STATE__DRIVER_RUNNING);
}

TEST(it_is_not_given_up_while_the_store_keeps_the_leader_from_asking_it)
{
    g_autoptr(Rig) rig = rig_new_leader();
    add_stock_worker(rig);
    rig_elect(rig);
    rig->store_is_stuck = true;
    rig_link_event(rig, rig->last_dial, LINK_OPENED);
    rig_pass_time(rig, 2 * rig->settings->worker_timeout_ms);
    assert_int_equal(rig_details(rig, "stock")->worker->state, FS__WORKER_STATE__WORKER_UNKNOWN);
}

TEST(a_driver_whose_launch_arrives_after_it_was_given_up_is_found_and_killed)
{
    g_autoptr(Rig) rig = rig_new();
    rig->settings->worker_timeout_ms = 1000 * 1000;
    rig_elect(rig);
    add_stock_worker(rig);
    char *id = rig_submit(rig, JVM_DRIVER());
    link_id worker = add_stock_worker(rig);
    assert_int_equal(rig_details(rig, id)->driver->state, FS__DRIVER_STATE__DRIVER_ERROR);
    rig_pass_time(rig, 60 * 1000);
    EXPECT(rig, worker, MASTER_CHANGED);
    rig_send(rig, worker, LIST(WorkerSchedulerStateResponse, UNNUMBERED(id)));
    EXPECT(rig, worker, KILL_DRIVER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_gets_only_what_it_can_run),
        cmocka_unit_test(a_list_does_not_undo_the_launches_that_it_crossed),
        cmocka_unit_test(
            after_a_failover_a_missing_driver_is_an_error_and_a_repeated_list_adds_nothing),
        cmocka_unit_test(a_driver_returns_to_it_only_when_its_old_copy_is_gone),
        cmocka_unit_test(a_supervised_driver_that_it_kills_as_it_stops_is_placed_elsewhere),
        cmocka_unit_test(it_gets_nothing_until_it_has_said_what_it_runs),
        cmocka_unit_test(a_list_on_a_link_that_it_has_left_undoes_nothing),
        cmocka_unit_test(an_end_on_a_link_that_it_has_left_counts_unless_it_may_be_an_earlier_copy),
        cmocka_unit_test(it_is_not_given_up_while_the_store_keeps_the_leader_from_asking_it),
        cmocka_unit_test(a_driver_whose_launch_arrives_after_it_was_given_up_is_found_and_killed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
