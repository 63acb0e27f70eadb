#include "../unit.h"

#include "client/inputs.h"

#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

static struct firesteel_job good_job(void)
{
    static const char *const command[] = {"sleep", "5", NULL};
    struct firesteel_job job = FIRESTEEL_JOB_INIT;
    job.command = command;
    return job;
}

static void assert_refused(const struct firesteel_job *job, const char *cause)
{
    g_autoptr(GError) error = NULL;
    assert_null(job_as_driver(job, &error));
    assert_contains(error->message, cause);
}

TEST(an_app_gets_all_that_its_job_says)
{
    struct firesteel_job job = good_job();
    job.executors = 3;
    job.gpus = 2;
    job.resources = STRINGS("fpga=4");
    job.environment = STRINGS("A=b=c", "EMPTY=");
    g_autoptr(Fs__ApplicationDescription) app = job_as_app(&job, "ada", NULL);

    Fs__ResourceAmount *resources[] = {PB(ResourceAmount, .name = "gpu", .amount = 2),
                                       PB(ResourceAmount, .name = "fpga", .amount = 4)};
    Fs__Variable *variables[] = {PB(Variable, .name = "A", .value = "b=c"),
                                 PB(Variable, .name = "EMPTY")};
    Fs__Profile *profile = PB(Profile, .cores = 1, .memory_mb = 1024, .target = 3, .n_resources = 2,
                              .resources = resources);
    Fs__Command *command = PB(Command, .n_arguments = 2, .arguments = (char **)job.command,
                              .n_environment = 2, .environment = variables);
    assert_true(pb_equal(app, PB(ApplicationDescription, .name = "sleep", .user = "ada",
                                 .default_profile = profile, .command = command)));
}

TEST(a_bad_job_is_refused_with_its_cause)
{
    const char *const *command = good_job().command;
    const struct {
        struct firesteel_job job;
        const char *cause;
    } cases[] = {
        {{.memory_mb = 1}, "no command"},
        {{.command = STRINGS("a\xff"), .memory_mb = 1}, "not UTF-8"},
        {{.command = command}, "memory_mb"},
        {{.command = command, .memory_mb = 1, .gpus = -1}, "gpus"},
        {{.command = command, .memory_mb = 1, .name = "\xff"}, "name is not UTF-8"},
        {{.command = command, .memory_mb = 1, .queue = "\xff"}, "queue's name is not UTF-8"},
        {{.command = command, .memory_mb = 1, .priority = INT64_C(1) << 31}, "priority"},
        {{.command = command, .memory_mb = 1, .environment = STRINGS("=x")}, "NAME=VALUE"},
        {{.command = command, .memory_mb = 1, .resources = STRINGS("fpga")}, "NAME=VALUE"},
        {{.command = command, .memory_mb = 1, .resources = STRINGS("fpga=0")}, "fpga"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct firesteel_job job = cases[i].job;
        assert_refused(&job, "FIRESTEEL_JOB_INIT");
        job.size = sizeof job;
        assert_refused(&job, cases[i].cause);
    }
    assert_refused(NULL, "FIRESTEEL_JOB_INIT");
}

TEST(a_job_of_the_first_release_has_no_queue)
{
    struct firesteel_job job = good_job();
    job.queue = "etl";
    job.priority = -5;
    g_autoptr(Fs__DriverDescription) driver = job_as_driver(&job, NULL);
    Fs__Variable **variables = driver->command->environment;
    assert_true(pb_equal(variables[0], PB(Variable, .name = QUEUE_VARIABLE, .value = "etl")));
    assert_true(pb_equal(variables[1], PB(Variable, .name = PRIORITY_VARIABLE, .value = "-5")));

    job.size = offsetof(struct firesteel_job, queue);
    g_autoptr(Fs__DriverDescription) first = job_as_driver(&job, NULL);
    assert_int_equal(first->command->n_environment, 0);
}

TEST(an_app_names_its_driver_without_making_its_executors_look_like_one)
{
    struct firesteel_job job = good_job();
    g_setenv("FIRESTEEL_DRIVER_ID", "driver-1", true);
    g_autoptr(Fs__ApplicationDescription) app = job_as_app(&job, "ada", NULL);
    g_unsetenv("FIRESTEEL_DRIVER_ID");
    assert_string_equal(command_variable(app->command, APP_DRIVER_VARIABLE), "driver-1");
    assert_string_equal(command_variable(app->command, "FIRESTEEL_DRIVER_ID"), "");
}

TEST(a_job_of_a_later_release_works_unless_it_uses_a_later_field)
{
    struct {
        struct firesteel_job job;
        int64_t deadline;
    } later = {good_job(), 0};
    later.job.size = sizeof later;
    g_autoptr(Fs__DriverDescription) driver = job_as_driver(&later.job, NULL);
    assert_string_equal(driver->command->arguments[1], "5");

    later.deadline = 1;
    assert_refused(&later.job, "does not have");
}

#define assert_at(type, field, words, bytes) \
    assert_int_equal(offsetof(struct type, field), (words) * sizeof(void *) + (bytes))

/* These sizes and offsets are the ABI, on which programs built with the first header rely. */
TEST(no_public_field_has_moved)
{
    assert_at(firesteel_options, user, 1, 0);
    assert_at(firesteel_options, properties_file, 3, 0);
    assert_at(firesteel_job, environment, 3, 0);
    assert_at(firesteel_job, supervise, 4, 5);
    assert_at(firesteel_job, gpus, 4, 16);
    assert_at(firesteel_job, resources, 5, 16);
    assert_at(firesteel_job, priority, 7, 16);
    assert_int_equal(offsetof(struct firesteel_event, completed) -
                         offsetof(struct firesteel_event, ok),
                     6 * sizeof(void *) + 16);
    assert_int_equal(FIRESTEEL_EXECUTOR_ENDED, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_app_gets_all_that_its_job_says),
        cmocka_unit_test(a_bad_job_is_refused_with_its_cause),
        cmocka_unit_test(a_job_of_the_first_release_has_no_queue),
        cmocka_unit_test(an_app_names_its_driver_without_making_its_executors_look_like_one),
        cmocka_unit_test(a_job_of_a_later_release_works_unless_it_uses_a_later_field),
        cmocka_unit_test(no_public_field_has_moved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
