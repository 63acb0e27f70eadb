#include "../unit.h"

#include "orders.h"
#include "runner/process_builder.h"

#define PLACEHOLDERS                                                                          \
    ARGUMENTS("{{APP_ID}}", "{{EXECUTOR_ID}}", "{{CORES}}", "{{HOSTNAME}}", "{{WORKER_URL}}", \
              "{{RESOURCE_PROFILE_ID}}", "x{{CORES}}")

struct fixture {
    Fs__Message *order;
    struct process_builder *builder;
    GError *error;
};

static void fixture_clear(struct fixture *f)
{
    g_clear_pointer(&f->builder, process_builder_free);
    g_clear_error(&f->error);
    pb_free(f->order);
}
typedef struct fixture Fixture;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fixture, fixture_clear)

static struct fixture build_with(Fs__ProcessId *id, Fs__Command *command,
                                 Fs__Allocation *allocation)
{
    g_autoptr(GBytes) order = pack_order(id, command, allocation);
    struct fixture f = {.order = PB_UNPACK(Message, order, NULL)};
    struct launch_request request = {
        .order = f.order,
        .worker = WORKER,
        .settings = &(struct settings){.work_dir = "/jobs", .spark_home = "/spark"},
        .scratch_dirs = (char *[]){"/a/x", "/b/x", NULL},
    };
    char *inherited[] = {"COLOUR=red", "LD_LIBRARY_PATH=/worker", "_SPARK_AUTH_SECRET=unused",
                         "FIRESTEEL_SECRET_FILE=/unused", NULL};
    f.builder = process_builder_new(&request, inherited, "2.13", &f.error);
    return f;
}

static struct fixture build_for(Fs__ProcessId *id, Fs__Command *command)
{
    return build_with(id, command, ALLOCATION);
}

static void assert_joined(char **items, const char *expected)
{
    g_autofree char *joined = g_strjoinv(" ", items);
    assert_string_equal(joined, expected);
}

TEST(a_plain_executor_gets_its_identity_and_nothing_of_spark)
{
    g_auto(Fixture) f = build_for(
        EXECUTOR("app-1", 3),
        PB(Command, PLACEHOLDERS,
           ENVIRONMENT(VARIABLE("COLOUR", "{{CORES}}"), VARIABLE("FIRESTEEL_CORES", "99"))));
    assert_string_equal(f.builder->folder, "/jobs/app-1/3");
    assert_joined(f.builder->arguments, "app-1 3 2 node spark://Worker@node:7078 5 x{{CORES}}");
    assert_joined(f.builder->environment,
                  "COLOUR={{CORES}} LD_LIBRARY_PATH=/worker FIRESTEEL_CORES=2 "
                  "FIRESTEEL_APP_ID=app-1 FIRESTEEL_EXECUTOR_ID=3 FIRESTEEL_MEMORY_MB=512 "
                  "FIRESTEEL_WORKER_ID=worker-1 PWD=/jobs/app-1/3");
}

TEST(a_plain_driver_gets_the_placeholders_that_have_a_value)
{
    g_auto(Fixture) f = build_for(DRIVER("driver-1"), PB(Command, PLACEHOLDERS));
    assert_string_equal(f.builder->folder, "/jobs/driver-1");
    assert_joined(f.builder->arguments,
                  "{{APP_ID}} {{EXECUTOR_ID}} 2 node spark://Worker@node:7078 "
                  "{{RESOURCE_PROFILE_ID}} x{{CORES}}");
    assert_joined(f.builder->environment,
                  "COLOUR=red LD_LIBRARY_PATH=/worker FIRESTEEL_DRIVER_ID=driver-1 "
                  "FIRESTEEL_CORES=2 FIRESTEEL_MEMORY_MB=512 FIRESTEEL_WORKER_ID=worker-1 "
                  "PWD=/jobs/driver-1");
}

TEST(a_spark_executor_gets_what_spark_would_give_it)
{
    g_auto(Fixture) f = build_for(
        EXECUTOR("a&b", 3),
        PB(Command, .main_class = "Main", LIST(library_path, char *, "/one", "/two"),
           LIST(java_options, char *, "-Dlog={{APP_ID}}-{{EXECUTOR_ID}}", "-Dn={{CORES}}"),
           ENVIRONMENT(VARIABLE("LD_LIBRARY_PATH", "/own"))));
    assert_joined(f.builder->java_options, "-Dlog=a&b-3 -Dn={{CORES}}");
    const char *expected[] = {
        "LD_LIBRARY_PATH=/one:/two:/own:/worker",
        "SPARK_HOME=/spark",
        "SPARK_CONF_DIR=/spark/conf",
        "SPARK_SCALA_VERSION=2.13",
        "SPARK_EXECUTOR_DIRS=/a/x:/b/x",
        "SPARK_LAUNCH_WITH_SCALA=0",
        "SPARK_LOG_URL_STDOUT=http://node:8081/logPage/?appId=a%26b&executorId=3&logType=stdout",
        "SPARK_LOG_URL_STDERR=http://node:8081/logPage/?appId=a%26b&executorId=3&logType=stderr",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        if (!g_strv_contains((const char **)f.builder->environment, expected[i]))
            fail_msg("%s is missing", expected[i]);
    }
}

TEST(a_spark_driver_keeps_its_users_arguments)
{
    g_auto(Fixture) f = build_for(DRIVER("driver-1"), PB(Command, .main_class = "Main",
                                                         ARGUMENTS("{{WORKER_URL}}", "{{CORES}}")));
    assert_joined(f.builder->arguments, "spark://Worker@node:7078 {{CORES}}");
    assert_string_equal(g_environ_getenv(f.builder->environment, "SPARK_DRIVER_LOG_URL_STDERR"),
                        "http://node:8081/logPage/?driverId=driver-1&logType=stderr");
    assert_null(g_environ_getenv(f.builder->environment, "SPARK_EXECUTOR_DIRS"));
}

TEST(a_jvm_is_told_its_resources_in_a_file)
{
    Fs__Allocation *allocation = PB(
        Allocation, LIST(resources, Fs__ResourceAddresses *,
                         PB(ResourceAddresses, .name = "gpu", LIST(addresses, char *, "0", "3"))));
    g_auto(Fixture) executor =
        build_with(EXECUTOR("a", 1), PB(Command, .main_class = "M"), allocation);
    assert_joined(executor.builder->arguments,
                  "--resourcesFile /jobs/a/1/resource-executor-1.json");
    assert_string_equal(g_environ_getenv(executor.builder->environment, "FIRESTEEL_RESOURCE_GPU"),
                        "0,3");
    assert_null(g_environ_getenv(executor.builder->environment, "CUDA_VISIBLE_DEVICES"));

    g_auto(Fixture) driver = build_with(DRIVER("d"), PB(Command, .main_class = "M"), allocation);
    assert_joined(driver.builder->java_options,
                  "-Dspark.driver.resourcesFile=/jobs/d/resource-driver-0.json");
    g_autofree char *json = process_builder_resources_json(driver.builder);
    assert_string_equal(json,
                        "[{\"id\":{\"componentName\":\"spark.driver\",\"resourceName\":\"gpu\"},"
                        "\"addresses\":[\"0\",\"3\"]}]");
}

TEST(the_header_hides_secrets)
{
    g_auto(Fixture) f = build_for(DRIVER("driver-1"), PB(Command, .main_class = "Main"));
    char *argv[] = {"java", "-Dmy.Secret=1", "-Durl=db?password=2", "-Da=b c", "secret=3", NULL};
    g_autofree char *header =
        process_builder_log_header(f.builder, argv, "(?i)secret|password", NULL);
    assert_string_equal(header,
                        "Launch Command: \"java\" \"-Dmy.Secret=*********(redacted)\" "
                        "\"-Durl=*********(redacted)\" \"-Da=b c\" \"secret=*********(redacted)\"\n"
                        "========================================\n\n");
}

TEST(bad_orders_are_refused)
{
    Fs__Command *good = PB(Command, ARGUMENTS("true"));
    const struct {
        Fs__ProcessId *id;
        Fs__Command *command;
        const char *reason;
    } cases[] = {
        {EXECUTOR("", 0), good, "the id \"\" cannot name a folder"},
        {EXECUTOR(".", 0), good, "the id \".\" cannot name a folder"},
        {DRIVER(".."), good, "the id \"..\" cannot name a folder"},
        {DRIVER("a/b"), good, "the id \"a/b\" cannot name a folder"},
        {DRIVER("d"), PB(Command, .n_arguments = 0), "the command names no program"},
        {DRIVER("d"), PB(Command, ARGUMENTS("true"), ENVIRONMENT(VARIABLE("A=B", "c"))),
         "\"A=B\" cannot name an environment variable"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Fixture) f = build_for(cases[i].id, cases[i].command);
        assert_null(f.builder);
        assert_string_equal(f.error->message, cases[i].reason);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_executor_gets_its_identity_and_nothing_of_spark),
        cmocka_unit_test(a_plain_driver_gets_the_placeholders_that_have_a_value),
        cmocka_unit_test(a_spark_executor_gets_what_spark_would_give_it),
        cmocka_unit_test(a_spark_driver_keeps_its_users_arguments),
        cmocka_unit_test(a_jvm_is_told_its_resources_in_a_file),
        cmocka_unit_test(the_header_hides_secrets),
        cmocka_unit_test(bad_orders_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
