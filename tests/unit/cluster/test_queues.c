/* Who gets what is free, under a queue file. */
#include "tests/unit/cluster/teams.h"

#define TWO_QUEUES "queue.a.weight 1\nqueue.b.weight 1\n"

/* The apps wait already when the room comes, so nothing has to be taken from anybody. */
static void add_room(struct rig *rig, int cores, int memory_mb)
{
    rig_add_worker(rig, "big", cores, memory_mb, 4);
}

static Fs__DriverState driver_state(struct rig *rig, const char *id)
{
    return rig_details(rig, id)->driver->state;
}

TEST(weights_guarantees_and_caps_divide_the_cores)
{
    static const struct {
        const char *file, *a, *b;
        int a_cores, b_cores;
    } cases[] = {
        {"queue.a.weight 3\nqueue.b.weight 1", "a", "b", 18, 6},
        {"queue.a.weight 3\nqueue.b.guarantee.cores 20", "a", "b", 4, 20},
        {"queue.a.weight 3\nqueue.b.guarantee.cores 2", "a", "b", 18, 6},
        {"queue.a.weight 3\nqueue.b.guarantee.gpu 2", "a", "b", 18, 6},
        {"queue.a.max.cores 5\nqueue.b.weight 1", "a", "b", 5, 19},
        {"queue.a.max.memory 300m\nqueue.b.max.cores 2", "a", "b", 3, 2},
        {"queue.p/x.weight 2\nqueue.p.max.cores 9", "p/x", "p", 6, 3},
        {"queue.p/x.guarantee.cores 16\nqueue.b.weight 9", "p/x", "b", 16, 8},
        {"queue.a.order fair", "a", "a", 12, 12},
        {"queue.a.order fifo", "a", "a", 24, 0},
        {"queue.b.users bob, ann\nqueue.b.max.cores 1", "default", "", 23, 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (int cores = 1; cores >= (strstr(cases[i].file, "memory") ? 1 : 0); cores--) {
            g_autoptr(Rig) rig = teams_new(cases[i].file, 0, 0, 0);
            struct rig_peer a = teams_add_app(rig, IN_QUEUE(cases[i].a, ""), GREEDY(cores, 100));
            struct rig_peer b = teams_add_app(rig, IN_QUEUE(cases[i].b, ""), GREEDY(cores, 100));
            add_room(rig, 24, 100000);
            if (teams_cores(rig, a) != cases[i].a_cores || teams_cores(rig, b) != cases[i].b_cores)
                fail_msg("%s, executors of %d: %d and %d", cases[i].file, cores,
                         teams_cores(rig, a), teams_cores(rig, b));
        }
    }
}

TEST(a_cap_on_gpus_holds)
{
    g_autoptr(Rig) rig = teams_new("queue.a.max.gpu 3", 2, 8, 8000);
    struct rig_peer a =
        teams_add_app(rig, IN_QUEUE("a", ""), PB(Profile, .cores = 1, .target = 9, GPUS(1)));
    assert_int_equal(teams_cores(rig, a), 3);
    assert_contains(teams_reason(rig, a.id), "queue a is at its cap of 3 gpu");
}

TEST(a_full_cap_does_not_hide_that_no_worker_is_large_enough)
{
    g_autoptr(Rig) rig = teams_new("queue.a.max.cores 4\nqueue.a/b.weight 1", 1, 8, 8000);
    teams_add_app(rig, IN_QUEUE("a/b", ""), GREEDY(1, 1));
    struct rig_peer large = teams_add_app(rig, IN_QUEUE("a", ""), GREEDY(1, 9000));
    const char *reason = teams_reason(rig, large.id);
    assert_contains(reason, "queue a is at its cap of 4 cores");
    assert_contains(reason, "it can never fit on these workers; queue a's own work uses 0%");
}

TEST(room_under_a_cap_is_used_on_a_worker_that_has_not_changed)
{
    g_autoptr(Rig) rig = teams_new("queue.a.max.cores 4", 1, 2, 8000);
    struct rig_peer small =
        teams_add_app(rig, IN_QUEUE("a", ""), PB(Profile, .cores = 2, .target = 1));
    add_room(rig, 4, 8000);
    struct rig_peer large =
        teams_add_app(rig, IN_QUEUE("a", ""), PB(Profile, .cores = 4, .target = 1));
    assert_contains(teams_reason(rig, large.id),
                    "too little left of its cap of 4 cores, and uses 2 cores");
    rig_send(rig, small.link, PB(UnregisterApplication, .app_id = small.id));
    assert_int_equal(teams_cores(rig, large), 4);
}

TEST(a_higher_priority_goes_first_but_only_under_a_file)
{
    for (int with_file = 0; with_file <= 1; with_file++) {
        g_autoptr(Rig) rig = teams_new(with_file ? "" : NULL, 0, 0, 0);
        teams_add_app(rig, IN_QUEUE("", "-1"), GREEDY(1, 1));
        struct rig_peer urgent = teams_add_app(rig, IN_QUEUE("", "5"), GREEDY(1, 1));
        add_room(rig, 4, 100);
        assert_int_equal(teams_cores(rig, urgent), with_file ? 4 : 0);
    }
}

TEST(an_unknown_queue_is_refused_with_the_known_ones)
{
    g_autoptr(Rig) rig = teams_new(TWO_QUEUES, 1, 4, 4000);
    Fs__DriverDescription *driver =
        PB(DriverDescription, .cores = 1, .memory_mb = 1, .command = IN_QUEUE("c", ""));
    const Fs__Message *refusal = rig_ask(rig, PB(RequestSubmitDriver, .description = driver));
    assert_string_equal(refusal->submit_driver_response->message,
                        "there is no queue \"c\"; the queues are a, b, default");
    assert_true(refusal->submit_driver_response->bad_queue);
    driver->cores = 0;
    refusal = rig_ask(rig, PB(RequestSubmitDriver, .description = driver));
    assert_false(refusal->submit_driver_response->success ||
                 refusal->submit_driver_response->bad_queue);
    refusal =
        rig_ask(rig, PB(RegisterApplication, .token = "t",
                        .description = PB(ApplicationDescription, .default_profile = ONE_EXECUTOR,
                                          .command = IN_QUEUE("a", "high"))));
    assert_contains(refusal->application_removed->message,
                    "FIRESTEEL_PRIORITY must be a whole number");
}

TEST(a_driver_and_its_app_count_as_one_and_move_together)
{
    g_autoptr(Rig) rig = teams_new("queue.a.max.apps 1\nqueue.b.weight 1", 1, 8, 8000);
    Fs__Command *command = PB(Command, .main_class = "Main", .n_java_options = 1,
                              .java_options = (char *[]){"-Dspark.executorEnv.FIRESTEEL_QUEUE=a"});
    Fs__DriverDescription *description =
        PB(DriverDescription, .cores = 1, .memory_mb = 1, .command = command, .user = "bob");
    char *first = rig_submit(rig, description);
    char *second = rig_submit(rig, description);
    assert_contains(teams_reason(rig, second), "queue a is at its cap of 1 app");

    const Fs__Command *launched =
        EXPECT(rig, NO_LINK, LAUNCH_DRIVER)->launch_driver->description->command;
    g_autofree char *option =
        g_strconcat("-Dspark.executorEnv.FIRESTEEL_APP_DRIVER_ID=", first, NULL);
    assert_string_equal(launched->java_options[launched->n_java_options - 1], option);
    Fs__Command *own = IN_QUEUE("a", "");
    own->environment[1] = PB(Variable, .name = APP_DRIVER_VARIABLE, .value = first);
    struct rig_peer app = teams_add_app(rig, own, ONE_EXECUTOR);
    assert_int_equal(teams_cores(rig, app), 1);

    assert_true(rig_ask(rig, PB(RequestMove, .id = app.id, .queue = "b", .sets_priority = true,
                                .priority = 7))
                    ->answer->success);
    assert_int_equal(driver_state(rig, second), FS__DRIVER_STATE__DRIVER_RUNNING);
    teams_fail_over(rig, &app, 1);
    assert_string_equal(rig_details(rig, first)->driver->queue->queue, "b");
    assert_int_equal(rig_details(rig, app.id)->app->queue->priority, 7);
    assert_int_equal(teams_queue(rig, "b")->running, 1);
    assert_float_equal(teams_queue(rig, "b")->used[0]->value, 2, 0);
    const Fs__UsageResponse *usage = rig_ask(rig, PB(RequestUsage))->usage_response;
    assert_int_equal(usage->n_rows, 2);
    assert_string_equal(usage->rows[0]->user, "bob");
    assert_string_equal(usage->rows[1]->user, "bob");
}

TEST(an_app_may_name_the_queue_that_its_driver_is_in_and_its_own_priority)
{
    g_autoptr(Rig) rig = teams_new("queue.a.max.apps 1\nqueue.a.users bob", 1, 8, 8000);
    char *driver = rig_submit(
        rig, PB(DriverDescription, .cores = 1, .memory_mb = 1, .command = PROGRAM, .user = "bob"));
    g_autofree char *option =
        g_strconcat("-Dspark.executorEnv." APP_DRIVER_VARIABLE "=", driver, NULL);
    Fs__Command *command = IN_QUEUE("a", "5");
    command->n_java_options = 1;
    command->java_options = &option;
    struct rig_peer app = teams_add_app(rig, command, ONE_EXECUTOR);
    assert_int_equal(teams_cores(rig, app), 1);
    assert_int_equal(rig_details(rig, app.id)->app->queue->priority, 5);
}

TEST(a_job_stays_in_the_queue_that_it_got_from_a_commit_that_was_cut_short)
{
    g_autoptr(Rig) rig = teams_new(NULL, 0, 0, 0);
    struct rig_peer app = teams_add_app(rig, PROGRAM, ONE_EXECUTOR);
    char *driver = rig_submit(
        rig, PB(DriverDescription, .cores = 1, .memory_mb = 1, .command = PROGRAM, .user = "ann"));
    assert_true(teams_apply(rig, "queue.a.users ann")->success);
    g_hash_table_remove_all(rig->stored[FOLDER_APP_STATES]);
    g_hash_table_remove_all(rig->stored[FOLDER_DRIVER_STATES]);
    teams_fail_over(rig, &app, 1);

    assert_true(teams_apply(rig, "queue.a.weight 1\nqueue.b.users ann")->success);
    teams_fail_over(rig, &app, 1);
    assert_string_equal(rig_details(rig, app.id)->app->queue->queue, "a");
    assert_string_equal(rig_details(rig, driver)->driver->queue->queue, "a");
}

TEST(drivers_leave_a_share_for_executors_but_one_may_always_run)
{
    g_autoptr(Rig) rig = teams_new("drivers.maxShare 0.25", 1, 8, 8000);
    char *large =
        rig_submit(rig, PB(DriverDescription, .cores = 4, .memory_mb = 1, .command = PROGRAM));
    char *small[] = {rig_submit(rig, SMALL_DRIVER()), rig_submit(rig, SMALL_DRIVER()),
                     rig_submit(rig, SMALL_DRIVER())};
    assert_int_equal(driver_state(rig, large), FS__DRIVER_STATE__DRIVER_RUNNING);
    assert_contains(
        teams_reason(rig, small[0]),
        "drivers hold 4 cores, and drivers.maxShare allows them 0.25 of the cluster's 8 cores");

    rig_report(rig, (rig->epoch << 40), EXPECT(rig, NO_LINK, LAUNCH_DRIVER)->launch_driver->process,
               FS__PROCESS_STATE__PROCESS_EXITED, 0);
    assert_int_equal(driver_state(rig, small[1]), FS__DRIVER_STATE__DRIVER_RUNNING);
    assert_int_equal(driver_state(rig, small[2]), FS__DRIVER_STATE__DRIVER_SUBMITTED);
    add_room(rig, 4, 8000);
    assert_int_equal(driver_state(rig, small[2]), FS__DRIVER_STATE__DRIVER_RUNNING);
}

TEST(a_removed_queue_lets_its_work_finish_and_takes_no_more)
{
    g_autoptr(Rig) rig = teams_new("queue.old/x.max.cores 2", 1, 8, 8000);
    struct rig_peer app = teams_add_app(rig, IN_QUEUE("old/x", ""), GREEDY(1, 1));
    assert_true(teams_apply(rig, "queue.new.weight 1")->success);
    teams_fail_over(rig, &app, 1);
    assert_int_equal(teams_cores(rig, app), 2);
    assert_true(teams_queue(rig, "old/x")->settings->removed);
    assert_contains(rig_ask(rig, PB(RequestMove, .id = app.id, .queue = "old"))->answer->message,
                    "the queues are new, default");

    assert_true(rig_ask(rig, PB(RequestApplyQueues, .clear = true))->answer->success);
    assert_int_equal(teams_cores(rig, app), 8);
    assert_int_equal(g_hash_table_size(rig->stored[FOLDER_QUEUES]), 0);
}

TEST(a_file_with_mistakes_names_each_line_and_changes_nothing)
{
    static const char *const mistakes[][2] = {
        {"queue.a.wieght 2", "a queue's keys are weight"},
        {"queue.a.b.weight 2", "a slash nests queues"},
        {"queue.a.weight 0", "\"0\" is not a number from 0.01"},
        {"queue.a.weight nan", "\"nan\" is not a number"},
        {"queue.a.weight 2 # more", "a comment needs a line of its own"},
        {"queue.a/.weight 2", "a queue's name is made of"},
        {"queue.a.max.memory 200", "needs a unit"},
        {"queue.a.max.gpus 2", "write \"gpu\" in place of \"gpus\""},
        {"queue.a.max.cores 5", "line 1 gives it another value"},
        {"queue.a.guarantee.cores 5", "guarantee.cores is more than max.cores"},
        {"queue.b.users ann", "the user ann is already in queue a"},
        {"queue.b.users bob cy", "put only commas between users"},
        {"queue.a.order lifo", "lifo"},
        {"drivers.maxShare 25%", "from 0 to 1"},
        {"preemption.after soon", "soon"},
        {"spark.master local", "the keys are preemption.after"},
    };
    g_autoptr(Rig) rig = teams_new(TWO_QUEUES, 0, 0, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        g_autofree char *text = g_strconcat("queue.a.max.cores 4\nqueue.a.users ann\n\n",
                                            mistakes[i][0], "\nwhat", NULL);
        const Fs__Answer *answer = teams_apply(rig, text);
        assert_true(g_str_has_prefix(answer->message, "q:4: "));
        assert_contains(answer->message, mistakes[i][1]);
        assert_contains(answer->message, "\nq:5: what: ");
        assert_int_equal(teams_queue(rig, "a")->settings->n_max, 0);
    }
}

TEST(usage_is_kept_by_day_through_a_failover)
{
    g_autoptr(Rig) rig = teams_new(TWO_QUEUES, 1, 8, 8000);
    rig->now.wall_ms += 24 * 3600 * 1000 - rig->now.wall_ms % (24 * 3600 * 1000) - 50 * 1000;
    struct rig_peer app = teams_add_app(
        rig, IN_QUEUE("a", ""), PB(Profile, .cores = 2, .memory_mb = 100, .target = 1, GPUS(1)));
    teams_pass_time(rig, 80);
    teams_fail_over(rig, &app, 1);
    teams_pass_time(rig, 20);
    rig_send(rig, app.link, PB(UnregisterApplication, .app_id = app.id));
    teams_fail_over(rig, NULL, 0);

    const Fs__UsageResponse *all = rig_ask(rig, PB(RequestUsage))->usage_response;
    assert_int_equal(all->n_rows, 1);
    assert_string_equal(all->rows[0]->queue, "a");
    assert_string_equal(all->rows[0]->user, "ann");
    assert_float_equal(all->rows[0]->core_seconds, 200, 0.01);
    assert_float_equal(all->rows[0]->memory_mb_seconds, 10000, 1);
    assert_float_equal(all->rows[0]->gpu_seconds, 100, 0.01);
    const Fs__UsageResponse *today = rig_ask(rig, PB(RequestUsage, .period_ms = 1))->usage_response;
    assert_float_equal(today->rows[0]->core_seconds, 100, 0.01);
}

TEST(the_stored_usage_is_bounded)
{
    g_autoptr(Rig) rig = teams_new(NULL, 1, 8, 8000);
    struct rig_peer app = teams_add_app(rig, PROGRAM, ONE_EXECUTOR);
    for (int day = 0; day < 400; day++) {
        rig->now.wall_ms += 24 * 3600 * 1000;
        teams_end_executor(rig, app);
    }
    assert_int_equal(g_hash_table_size(rig->stored[FOLDER_USAGE]), 366);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_guarantees_and_caps_divide_the_cores),
        cmocka_unit_test(a_cap_on_gpus_holds),
        cmocka_unit_test(a_full_cap_does_not_hide_that_no_worker_is_large_enough),
        cmocka_unit_test(room_under_a_cap_is_used_on_a_worker_that_has_not_changed),
        cmocka_unit_test(a_higher_priority_goes_first_but_only_under_a_file),
        cmocka_unit_test(an_unknown_queue_is_refused_with_the_known_ones),
        cmocka_unit_test(a_driver_and_its_app_count_as_one_and_move_together),
        cmocka_unit_test(an_app_may_name_the_queue_that_its_driver_is_in_and_its_own_priority),
        cmocka_unit_test(a_job_stays_in_the_queue_that_it_got_from_a_commit_that_was_cut_short),
        cmocka_unit_test(drivers_leave_a_share_for_executors_but_one_may_always_run),
        cmocka_unit_test(a_removed_queue_lets_its_work_finish_and_takes_no_more),
        cmocka_unit_test(a_file_with_mistakes_names_each_line_and_changes_nothing),
        cmocka_unit_test(usage_is_kept_by_day_through_a_failover),
        cmocka_unit_test(the_stored_usage_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
