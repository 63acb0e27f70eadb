#include "tests/unit/cluster/rig.h"

#define FAILED FS__PROCESS_STATE__PROCESS_FAILED
#define EXITED FS__PROCESS_STATE__PROCESS_EXITED

static void fail_executor(struct rig *rig, link_id worker)
{
    rig_report(rig, worker, EXPECT(rig, worker, LAUNCH_EXECUTOR)->launch_executor->process, EXITED,
               1);
}

static void report_health(struct rig *rig, link_id worker, char *problem, bool launches_nothing)
{
    rig_send(rig, worker,
             PB(Heartbeat, .news_case = FS__HEARTBEAT__NEWS_DESCRIPTION,
                .description = PB(WorkerDescription, .problem = problem, .lacks_spark = *problem,
                                  .launches_nothing = launches_nothing)));
}

TEST(an_executor_that_fails_is_tried_on_each_worker_in_turn)
{
    g_autoptr(Rig) rig = rig_new_leader();
    link_id workers[] = {rig_add_worker(rig, "a", 8, 8192, 0).link,
                         rig_add_worker(rig, "b", 4, 8192, 0).link,
                         rig_add_worker(rig, "c", 2, 8192, 0).link};
    rig_add_worker(rig, "too-small", 2, 1, 0);
    rig_add_app(rig, ONE_EXECUTOR, 0);
    for (unsigned i = 0; i < 5; i++) {
        fail_executor(rig, workers[i % 3]);
        rig_pass_time(rig, 100 << i);
    }
}

TEST(a_worker_is_tried_again_if_the_others_stay_busy)
{
    g_autoptr(Rig) rig = rig_new_leader();
    rig_add_worker(rig, "busy", 1, 8192, 0);
    rig_add_app(rig, ONE_EXECUTOR, 0);
    link_id worker = rig_add_worker(rig, "failing", 2, 8192, 0).link;
    char *app = rig_add_app(rig, ONE_EXECUTOR, 0).id;
    fail_executor(rig, worker);
    rig_pass_time(rig, 900);
    assert_contains(rig_details(rig, app)->app->waiting_reason, "it has just failed there");

    /* An app with the same need does not wait behind it. */
    char *other = rig_add_app(rig, ONE_EXECUTOR, 0).id;
    assert_int_equal(rig_details(rig, other)->app->cores, 1);
    assert_int_equal(rig_details(rig, app)->app->cores, 0);
    rig_pass_time(rig, 100);
    assert_int_equal(rig_details(rig, app)->app->cores, 1);
}

static void end_driver(struct rig *rig, link_id worker, Fs__ProcessState state)
{
    rig_report(rig, worker, EXPECT(rig, worker, LAUNCH_DRIVER)->launch_driver->process, state,
               state == EXITED ? 1 : -1);
}

TEST(a_driver_is_tried_on_three_workers_unless_it_has_run)
{
    g_autoptr(Rig) rig = rig_new_leader();
    rig->settings->spread_out_drivers = false;
    link_id workers[4];
    for (int i = 0; i < 4; i++)
        workers[i] = rig_add_worker(rig, (char[]){(char)('a' + i), 0}, 2, 8192, 0).link;
    char *unstartable = rig_submit(rig, SMALL_DRIVER());
    for (int i = 0; i < 3; i++)
        end_driver(rig, workers[i], FAILED);
    assert_int_equal(rig_details(rig, unstartable)->driver->state, FS__DRIVER_STATE__DRIVER_ERROR);

    char *ran = rig_submit(rig, SMALL_DRIVER());
    end_driver(rig, workers[0], EXITED);
    assert_int_equal(rig_details(rig, ran)->driver->state, FS__DRIVER_STATE__DRIVER_FAILED);
}

TEST(a_worker_with_a_problem_gets_nothing_that_it_cannot_launch)
{
    g_autoptr(Rig) rig = rig_new_leader();
    link_id worker = rig_add_worker(rig, "w", 4, 8192, 0).link;
    report_health(rig, worker, "no disk", true);
    char *program = rig_submit(rig, SMALL_DRIVER());
    char *jvm = rig_submit(rig, PB(DriverDescription, .cores = 1, .memory_mb = 1, .command = JVM));
    assert_string_equal(rig_details(rig, program)->driver->waiting_reason,
                        "needs 1 core and 1 MiB of memory; 1 worker cannot launch it (w: no disk)");

    report_health(rig, worker, "no Java", false);
    assert_string_equal(rig_details(rig, program)->driver->worker_id, "w");
    assert_contains(rig_details(rig, jvm)->driver->waiting_reason, "(w: no Java)");
    report_health(rig, worker, "", false);
    assert_string_equal(rig_details(rig, jvm)->driver->worker_id, "w");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_executor_that_fails_is_tried_on_each_worker_in_turn),
        cmocka_unit_test(a_worker_is_tried_again_if_the_others_stay_busy),
        cmocka_unit_test(a_driver_is_tried_on_three_workers_unless_it_has_run),
        cmocka_unit_test(a_worker_with_a_problem_gets_nothing_that_it_cannot_launch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
