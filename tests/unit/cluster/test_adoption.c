/* A store whose workers' processes are unknown, as a takeover from Spark leaves it. */
#include "tests/unit/cluster/rig.h"

#define SPARK_ENDPOINT(name)                                                        \
    PB(Endpoint, .host = (name), .port = 1, .spark_reference = {1, (uint8_t *)"x"}, \
       .spark_dialect = "2.13")
#define GPU(address)                                                                             \
    .n_resources = 1, .resources = (Fs__ResourceAddresses *[])                                   \
    {                                                                                            \
        PB(ResourceAddresses, .name = "gpu", .n_addresses = 1, .addresses = (char *[]){address}) \
    }
#define EXECUTOR(app, number_, ...)                                       \
    PB(Process, .id = PB(ProcessId, .owner = (app), .number = (number_)), \
       .allocation = PB(Allocation, .cores = 1, .memory_mb = 512), __VA_ARGS__)
#define DRIVER(...) PB(Process, .id = PB(ProcessId, .driver = true, .owner = "driver"), __VA_ARGS__)
#define LIST(id, ...)                                         \
    PB(WorkerSchedulerStateResponse, .worker_id = (id),       \
       .processes = (Fs__Process *[]){NULL, __VA_ARGS__} + 1, \
       .n_processes = G_N_ELEMENTS(((Fs__Process *[]){NULL, __VA_ARGS__})) - 1)

static void put(struct rig *rig, enum folder folder, const char *id, const void *record)
{
    g_hash_table_replace(rig->stored[folder], g_strdup(id), pb_pack(record));
}

static Fs__WorkerDescription *describe_worker(struct rig *rig, char *id)
{
    g_autoptr(Fs__WorkerRecord) record =
        PB_UNPACK(WorkerRecord, g_hash_table_lookup(rig->stored[FOLDER_WORKERS], id), NULL);
    g_ptr_array_add(rig->owned, pb_copy(record->description));
    return rig->owned->pdata[rig->owned->len - 1];
}

/* Two workers, an app that wants one executor, and a driver that is not known to run. */
static struct rig *rig_new_imported(void)
{
    struct rig *rig = rig_new();
    for (char **id = (char *[]){"one", "two", NULL}; *id; id++) {
        Fs__WorkerDescription worker = *rig_describe_worker(rig, *id, 8, 8192, 2);
        worker.endpoint = SPARK_ENDPOINT(*id);
        put(rig, FOLDER_WORKERS, *id,
            RECORD(WorkerRecord, .description = &worker, .processes_unknown = true));
    }
    put(rig, FOLDER_APPS, "app",
        RECORD(AppRecord, .id = "app", .driver = SPARK_ENDPOINT("app"),
               .description = PB(ApplicationDescription, .default_profile = ONE_EXECUTOR,
                                 .command = JVM, .spark_description = {1, (uint8_t *)"x"})));
    put(rig, FOLDER_DRIVERS, "driver",
        RECORD(DriverRecord, .id = "driver",
               .description = PB(DriverDescription, .cores = 2, .memory_mb = 1, .command = JVM)));
    rig_elect(rig);
    rig_send(rig, rig_link(rig), PB(MasterChangeAcknowledged, .app_id = "app"));
    return rig;
}

/* The worker registers, and answers the MasterChanged that it is then sent with @list. */
static link_id answer(struct rig *rig, const Fs__WorkerSchedulerStateResponse *list)
{
    link_id link = rig_link(rig);
    rig_send(rig, link, PB(RegisterWorker, .description = describe_worker(rig, list->worker_id)));
    rig_send(rig, link, list);
    return link;
}

static void assert_no_orders(struct rig *rig)
{
    assert_null(TAKE(rig, NO_LINK, LAUNCH_DRIVER));
    assert_null(TAKE(rig, NO_LINK, LAUNCH_EXECUTOR));
    assert_null(TAKE(rig, NO_LINK, KILL_DRIVER));
    assert_null(TAKE(rig, NO_LINK, KILL_EXECUTOR));
}

TEST(nothing_starts_until_every_worker_has_listed_even_after_a_failover)
{
    g_autoptr(Rig) rig = rig_new_imported();
    EXPECT(rig, answer(rig, LIST("one")), MASTER_CHANGED);
    rig_pass_time(rig, 10 * 1000);
    assert_no_orders(rig);
    rig_elect(rig);
    rig_send(rig, rig_link(rig), PB(MasterChangeAcknowledged, .app_id = "app"));
    answer(rig, LIST("one"));
    rig_pass_time(rig, 10 * 1000);
    assert_int_equal(master_state(rig->master), FS__MASTER_STATE__MASTER_RECOVERING);

    answer(rig, LIST("two", DRIVER(.allocation = PB(Allocation, GPU("1"))), EXECUTOR("app", 7)));
    assert_int_equal(master_state(rig->master), FS__MASTER_STATE__MASTER_ALIVE);
    assert_no_orders(rig);
    const Fs__DriverSummary *driver = rig_details(rig, "driver")->driver;
    assert_string_equal(driver->worker_id, "two");
    assert_string_equal(driver->allocation->resources[0]->addresses[0], "1");
    assert_int_equal(rig_details(rig, "two")->worker->free->cores, 5);
}

TEST(a_driver_that_nobody_lists_starts_once_the_silent_worker_has_timed_out)
{
    g_autoptr(Rig) rig = rig_new_imported();
    rig_pass_time(rig, rig->settings->recovery_timeout_ms - 1);
    link_id worker = answer(rig, LIST("one"));
    assert_no_orders(rig);
    rig_pass_time(rig, 1);
    assert_string_equal(EXPECT(rig, worker, LAUNCH_DRIVER)->launch_driver->process->id->owner,
                        "driver");
}

static struct rig *rig_new_with_driver_perhaps_launched(void)
{
    struct rig *rig = rig_new_imported();
    put(rig, FOLDER_DRIVER_STATES, "driver", RECORD(DriverStateRecord, .placements = 1));
    rig_elect(rig);
    return rig;
}

TEST(a_driver_that_may_have_run_on_a_lost_worker_is_not_started_again)
{
    g_autoptr(Rig) rig = rig_new_with_driver_perhaps_launched();
    rig_pass_time(rig, rig->settings->recovery_timeout_ms - 1);
    answer(rig, LIST("one"));
    rig_pass_time(rig, 1);
    assert_null(TAKE(rig, NO_LINK, LAUNCH_DRIVER));
    const Fs__DriverSummary *driver = rig_details(rig, "driver")->driver;
    assert_int_equal(driver->state, FS__DRIVER_STATE__DRIVER_ERROR);
    assert_contains(driver->outcome->message, "worker two");
}

TEST(such_a_driver_starts_if_every_worker_answers_without_it)
{
    g_autoptr(Rig) rig = rig_new_with_driver_perhaps_launched();
    rig_send(rig, rig_link(rig), PB(MasterChangeAcknowledged, .app_id = "app"));
    answer(rig, LIST("one"));
    answer(rig, LIST("two"));
    EXPECT(rig, NO_LINK, LAUNCH_DRIVER);
}

TEST(what_is_adopted_is_stored_and_only_the_first_list_is_adopted)
{
    g_autoptr(Rig) rig = rig_new_imported();
    answer(rig, LIST("two"));
    answer(rig, LIST("one", DRIVER(), EXECUTOR("app", 7)));
    rig_elect(rig);
    assert_int_equal(rig_details(rig, "one")->worker->n_processes, 2);
    link_id worker = answer(rig, LIST("one", DRIVER(), EXECUTOR("app", 7), EXECUTOR("app", 8)));
    assert_int_equal(EXPECT(rig, worker, KILL_EXECUTOR)->kill_executor->id->number, 8);
    assert_no_orders(rig);
}

TEST(an_app_keeps_as_many_executors_of_each_profile_as_it_had)
{
    g_autoptr(Rig) rig = rig_new_imported();
    Fs__Process *executors[] = {EXECUTOR("app", 1), EXECUTOR("app", 2),
                                EXECUTOR("app", 3, .profile_id = 5)};
    answer(rig, LIST("two", DRIVER()));
    link_id worker = answer(rig, LIST("one", executors[0], executors[1], executors[2]));
    assert_no_orders(rig);
    for (unsigned i = 1; i < 3; i++) {
        rig_report(rig, worker, executors[i], FS__PROCESS_STATE__PROCESS_EXITED, 1);
        const Fs__Process *next = EXPECT(rig, NO_LINK, LAUNCH_EXECUTOR)->launch_executor->process;
        assert_int_equal(next->profile_id, executors[i]->profile_id);
        assert_int_equal(next->id->number, 3 + i);
    }
}

TEST(only_the_executors_of_an_app_that_has_no_record_are_killed)
{
    g_autoptr(Rig) rig = rig_new_imported();
    g_hash_table_insert(rig->stored[FOLDER_APPS], g_strdup("unreadable"), g_bytes_new("?", 1));
    rig_elect(rig);
    link_id worker = answer(rig, LIST("one", EXECUTOR("unreadable", 0), EXECUTOR("ended", 0)));
    assert_string_equal(EXPECT(rig, worker, KILL_EXECUTOR)->kill_executor->id->owner, "ended");
    assert_no_orders(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_starts_until_every_worker_has_listed_even_after_a_failover),
        cmocka_unit_test(a_driver_that_nobody_lists_starts_once_the_silent_worker_has_timed_out),
        cmocka_unit_test(a_driver_that_may_have_run_on_a_lost_worker_is_not_started_again),
        cmocka_unit_test(such_a_driver_starts_if_every_worker_answers_without_it),
        cmocka_unit_test(what_is_adopted_is_stored_and_only_the_first_list_is_adopted),
        cmocka_unit_test(an_app_keeps_as_many_executors_of_each_profile_as_it_had),
        cmocka_unit_test(only_the_executors_of_an_app_that_has_no_record_are_killed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
