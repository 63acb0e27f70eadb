/* An executor's age, and the counts that depend on it, are the same after a failover. */
#include "tests/unit/cluster/rig.h"

enum {
    EXECUTORS = 4
};

static Fs__Process *next_executor(struct rig *rig, link_id worker)
{
    return EXPECT(rig, worker, LAUNCH_EXECUTOR)->launch_executor->process;
}

static link_id register_worker(struct rig *rig, Fs__Process **processes, size_t count)
{
    link_id link = rig_link(rig);
    rig_send(rig, link,
             PB(RegisterWorker, .description = rig_describe_worker(rig, "w", 8, 8192, 0),
                .serial = link, .n_processes = count, .processes = processes));
    return link;
}

static struct rig_peer register_app(struct rig *rig, int executors)
{
    Fs__Profile *profile = PB(Profile, .cores = 1, .target = executors);
    return rig_register(rig, PB(RegisterApplication, .token = "t",
                                .description = PB(ApplicationDescription, .command = PROGRAM,
                                                  .default_profile = profile)));
}

TEST(only_executors_that_really_are_young_fail_their_app)
{
    static const struct {
        const char *story;
        int64_t age_ms;
        int64_t skew_ms;     /* of the new leader's wall clock */
        int64_t reported_ms; /* 0 from a stock worker, or one of an older release */
        bool app_fails;
    } cases[] = {
        {"old, as stored", 35000, 0, 0, false},
        {"young, as stored", 2000, 0, 0, true},
        {"old, as reported, with a slow clock", 35000, -34000, 35000, false},
        {"young, as reported, with a fast clock", 2000, 3600000, 2000, true},
        {"stored with a time that is yet to come", 35000, -3600000, 0, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_new();
        rig->settings->max_executor_retries = 3;
        rig_pass_time(rig, 7200000);
        rig_elect(rig);
        link_id worker = register_worker(rig, NULL, 0);
        struct rig_peer app = register_app(rig, EXECUTORS);
        Fs__Process *processes[EXECUTORS];
        for (int n = 0; n < EXECUTORS; n++)
            processes[n] = next_executor(rig, worker);
        rig_pass_time(rig, cases[i].age_ms);

        rig->now.wall_ms += cases[i].skew_ms;
        rig_elect(rig);
        worker = register_worker(rig, processes, EXECUTORS);
        for (int n = 0; n < EXECUTORS; n++) {
            rig_send(rig, worker,
                     PB(ExecutorStateChanged, .id = processes[n]->id,
                        .status = PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_EXITED,
                                     .exit_code_known = true, .exit_code = 1,
                                     .ran_ms = cases[i].reported_ms)));
        }
        if ((rig_details(rig, app.id)->app->state == FS__APP_STATE__APP_FAILED) !=
            cases[i].app_fails)
            fail_msg("%s: the app's state is wrong", cases[i].story);
    }
}

TEST(the_back_off_goes_on_growing_under_the_next_leader)
{
    g_autoptr(Rig) rig = rig_new_leader();
    rig_pass_time(rig, 1);
    link_id worker = register_worker(rig, NULL, 0);
    struct rig_peer app = register_app(rig, 1);
    for (int i = 0; i < 3; i++) {
        rig_report(rig, worker, next_executor(rig, worker), FS__PROCESS_STATE__PROCESS_EXITED, 1);
        rig_pass_time(rig, 100 << i);
    }
    Fs__Process *fourth = next_executor(rig, worker);

    rig_elect(rig);
    worker = register_worker(rig, &fourth, 1);
    register_app(rig, 1);
    rig_report(rig, worker, fourth, FS__PROCESS_STATE__PROCESS_EXITED, 1);
    assert_contains(rig_details(rig, app.id)->app->waiting_reason, "the next try is in 800 ms");
}

/* The store may apply a commit in parts, and an app's record comes before its worker's. */
TEST(a_failure_counts_once_if_only_the_apps_record_was_stored)
{
    static const ProtobufCBinaryData opaque = {1, (uint8_t *)"x"};
    g_autoptr(Rig) rig = rig_new();
    rig->settings->max_executor_retries = 2;
    rig_pass_time(rig, 1);
    rig_elect(rig);
    link_id worker = register_worker(rig, NULL, 0);
    struct rig_peer app = rig_register(
        rig, PB(RegisterApplication,
                .driver = PB(Endpoint, .host = "d", .port = 1, .spark_reference = opaque),
                .description = PB(ApplicationDescription, .default_profile = ONE_EXECUTOR,
                                  .command = JVM, .spark_description = opaque)));
    Fs__Process *executor = next_executor(rig, worker);

    GBytes *old_record = g_bytes_ref(g_hash_table_lookup(rig->stored[FOLDER_WORKERS], "w"));
    rig_report(rig, worker, executor, FS__PROCESS_STATE__PROCESS_EXITED, 1);
    g_hash_table_replace(rig->stored[FOLDER_WORKERS], g_strdup("w"), old_record);

    rig_elect(rig);
    worker = register_worker(rig, &executor, 1);
    rig_report(rig, worker, executor, FS__PROCESS_STATE__PROCESS_EXITED, 1);
    assert_int_not_equal(rig_details(rig, app.id)->app->state, FS__APP_STATE__APP_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_executors_that_really_are_young_fail_their_app),
        cmocka_unit_test(the_back_off_goes_on_growing_under_the_next_leader),
        cmocka_unit_test(a_failure_counts_once_if_only_the_apps_record_was_stored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
