#include "submission/submission.h"

#include "tests/unit/unit.h"

#define MASTERS "spark://a:7077,b:7077"
#define SPARK_SUBMIT "org.apache.spark.deploy.SparkSubmit"
#define WRAPPED "{{WORKER_URL}}|{{USER_JAR}}|"
#define NESTED WRAPPED SPARK_SUBMIT "|--deploy-mode|client|--conf|spark.master=" MASTERS

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static GHashTable *table(const char *const *pairs)
{
    GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
    for (; *pairs; pairs += 2)
        g_hash_table_insert(table, (char *)pairs[0], (char *)pairs[1]);
    return table;
}

static Fs__DriverDescription *describe_jar(const char *const *pairs, GError **error)
{
    g_autoptr(GHashTable) properties = table(pairs);
    return submission_describe(&(struct submission){.master_url = MASTERS,
                                                    .resource = "/a.jar",
                                                    .main_class = "A",
                                                    .properties = properties},
                               error);
}

/* @expected is separated by "|". */
static void assert_strings(char *const *strings, size_t count, const char *expected)
{
    g_autoptr(GString) joined = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(joined, "%s%s", i > 0 ? "|" : "", strings[i]);
    assert_string_equal(joined->str, expected);
}

#define assert_list(command, field, expected) \
    assert_strings((command)->field, (command)->n_##field, expected)

TEST(test_each_kind_of_application_gets_its_command)
{
    static const struct {
        const char *resource, *main_class, *name, *arguments;
    } cases[] = {
        {"/a.jar", "A", "A", WRAPPED "A|x y|"},
        {"", "A", "A", WRAPPED "A|x y|"},
        {"/a.jar", NULL, "a.jar", NESTED "|{{USER_JAR}}|x y|"},
        {"file:/jobs/a.py", "", "a.py", NESTED "|{{USER_JAR}}|x y|"},
        {"https://h/a.py?key=b/c", "Ignored", "a.py", NESTED "|{{USER_JAR}}|x y|"},
        {"/a.py", SPARK_SUBMIT, "a.py", NESTED "|{{USER_JAR}}|x y|"},
        {"", SPARK_SUBMIT, SPARK_SUBMIT, NESTED "|x y|"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Fs__DriverDescription) driver =
            submission_describe(&(struct submission){.master_url = MASTERS,
                                                     .resource = cases[i].resource,
                                                     .main_class = cases[i].main_class,
                                                     .arguments = LIST("x y", "")},
                                NULL);
        assert_list(driver->command, arguments, cases[i].arguments);
        assert_string_equal(driver->command->main_class,
                            "org.apache.spark.deploy.worker.DriverWrapper");
        assert_string_equal(driver->name, cases[i].name);
        assert_string_equal(driver->jar_url, cases[i].resource);
        assert_true(driver->cores == 1 && driver->memory_mb == 1024 && !driver->supervise);
    }
}

TEST(test_a_script_that_the_arguments_name_is_not_named_twice)
{
    const struct {
        const char *main_class;
        const char *const *given;
        const char *arguments;
    } cases[] = {
        {SPARK_SUBMIT, LIST("/a.py", "7"), NESTED "|/a.py|7"},
        {SPARK_SUBMIT, LIST("{{USER_JAR}}", "7"), NESTED "|{{USER_JAR}}|7"},
        {SPARK_SUBMIT, LIST("-v", "--name=n", "-c", "a=b", "b.py"),
         NESTED "|-v|--name=n|-c|a=b|b.py"},
        {SPARK_SUBMIT, LIST("--class", "A", "app"), NESTED "|--class|A|app"},
        {SPARK_SUBMIT, LIST("--input", "b.py"), NESTED "|{{USER_JAR}}|--input|b.py"},
        {SPARK_SUBMIT, LIST("--files", "b.py"), NESTED "|{{USER_JAR}}|--files|b.py"},
        {SPARK_SUBMIT, LIST("--name"), NESTED "|{{USER_JAR}}|--name"},
        {SPARK_SUBMIT, NULL, NESTED "|{{USER_JAR}}"},
        {"my.Runner", LIST("/a.py", "7"), WRAPPED "my.Runner|/a.py|7"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Fs__DriverDescription) driver =
            submission_describe(&(struct submission){.master_url = MASTERS,
                                                     .resource = "file:/a.py",
                                                     .main_class = cases[i].main_class,
                                                     .arguments = cases[i].given},
                                NULL);
        assert_list(driver->command, arguments, cases[i].arguments);
        assert_list(driver->command, java_options, "-Dspark.master=" MASTERS);
    }
}

TEST(test_arguments_alone_are_nothing_to_run)
{
    g_autoptr(GError) error = NULL;
    assert_null(submission_describe(
        &(struct submission){.master_url = MASTERS, .arguments = LIST("a.py")}, &error));
    assert_contains(error->message, "nothing to run");
}

TEST(test_properties_say_what_the_driver_needs)
{
    g_autoptr(Fs__DriverDescription) driver = describe_jar(
        LIST("spark.driver.cores", " 3", "spark.driver.memory", "2G", "spark.driver.supervise",
             "True", "spark.driver.extraClassPath", "/x:/y z", "spark.driver.extraLibraryPath",
             "/lib", "spark.driver.resource.gpu.amount", "2", "spark.driver.resource.gpu.vendor",
             "v", "spark.driver.resource.fpga.amount", "0"),
        NULL);
    assert_true(driver->cores == 3 && driver->memory_mb == 2048 && driver->supervise);
    assert_list(driver->command, class_path, "/x|/y z");
    assert_list(driver->command, library_path, "/lib");
    assert_int_equal(driver->n_resources, 1);
    assert_true(pb_equal(driver->resources[0], PB(ResourceAmount, .name = "gpu", .amount = 2)));
}

TEST(test_properties_become_options_that_the_users_own_override)
{
    const struct {
        const char *const *properties;
        const char *options;
    } cases[] = {
        {LIST("spark.master", "spark://a:6066", "spark.jars", "/b.jar"),
         "-Dspark.jars=/b.jar,/a.jar|-Dspark.master=" MASTERS},
        {LIST("spark.master", "local[2]", "spark.jars", "/a.jar,/b.jar"),
         "-Dspark.jars=/a.jar,/b.jar|-Dspark.master=local[2]"},
        {LIST("spark.driver.extraJavaOptions", "-Da='b c'\r\n-Dd",
              "spark.driver.defaultJavaOptions", "-De"),
         "-Dspark.driver.defaultJavaOptions=-De|-Dspark.driver.extraJavaOptions=-Da='b c'\r\n-Dd|"
         "-Dspark.jars=/a.jar|-Dspark.master=" MASTERS "|-De|-Da=b c|-Dd"},
        {LIST("spark.driver.extraJavaOptions", " "),
         "-Dspark.driver.extraJavaOptions= |-Dspark.jars=/a.jar|-Dspark.master=" MASTERS},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Fs__DriverDescription) driver = describe_jar(cases[i].properties, NULL);
        assert_list(driver->command, java_options, cases[i].options);
    }
}

TEST(test_a_bad_property_is_named)
{
    static const char *const cases[][3] = {
        {"spark.driver.cores", "0", "from 1 to"},
        {"spark.driver.cores", "-1", "from 1 to"},
        {"spark.driver.cores", "1.5", "whole number"},
        {"spark.driver.cores", "2147483648", "from 1 to"},
        {"spark.driver.memory", "512", "512 bytes"},
        {"spark.driver.memory", "1.5g", "not a size"},
        {"spark.driver.supervise", "yes", "neither true nor false"},
        {"spark.cores.max", "many", "whole number"},
        {"spark.executor.memory", "2 gigs", "not a size"},
        {"spark.driver.resource.gpu.amount", "-1", "whole number"},
        {"spark.driver.extraJavaOptions", "-Da='b", "quote"},
        {"spark.a=b", "c", "\"=\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(describe_jar(LIST(cases[i][0], cases[i][1]), &error));
        assert_contains(error->message, cases[i][0]);
        assert_contains(error->message, cases[i][2]);
    }
}

TEST(test_the_environment_is_passed_as_it_is_but_for_the_submitters_address)
{
    g_autoptr(GHashTable) environment =
        table(LIST("SPARK_LOCAL_IP", "127.0.0.9", "SPARK_LOCAL_HOSTNAME", "desk", "A", "{{PATH}}"));
    g_autoptr(Fs__DriverDescription) driver = submission_describe(
        &(struct submission){.master_url = MASTERS, .main_class = "A", .environment = environment},
        NULL);
    assert_int_equal(driver->command->n_environment, 1);
    assert_true(
        pb_equal(driver->command->environment[0], PB(Variable, .name = "A", .value = "{{PATH}}")));
}

TEST(test_what_describes_the_machine_of_spark_submit_stays_there)
{
    g_autoptr(GHashTable) environment =
        table(LIST("SPARK_LOCAL_IP", "127.0.0.9", "SPARK_LOCAL_DIRS", "/desk", "SSH_AUTH_SOCK",
                   "/desk", "JAVA_HOME", "/17", "SPARK_USER", "ann"));
    g_autoptr(GHashTable) properties = table(LIST("spark.app.name", "a"));
    const struct submission submission = {.master_url = MASTERS,
                                          .main_class = "A",
                                          .properties = properties,
                                          .environment = environment,
                                          .from_spark_submit = true};
    g_autoptr(Fs__DriverDescription) plain = submission_describe(&submission, NULL);
    assert_int_equal(plain->command->n_environment, 1);
    assert_string_equal(plain->command->environment[0]->name, "SPARK_USER");

    g_hash_table_insert(properties, "spark.executorEnv.JAVA_HOME", "/17");
    g_autoptr(Fs__DriverDescription) with_java = submission_describe(&submission, NULL);
    assert_int_equal(with_java->command->n_environment, 2);
    assert_string_equal(with_java->command->environment[0]->name, "JAVA_HOME");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_kind_of_application_gets_its_command),
        cmocka_unit_test(test_a_script_that_the_arguments_name_is_not_named_twice),
        cmocka_unit_test(test_arguments_alone_are_nothing_to_run),
        cmocka_unit_test(test_properties_say_what_the_driver_needs),
        cmocka_unit_test(test_properties_become_options_that_the_users_own_override),
        cmocka_unit_test(test_a_bad_property_is_named),
        cmocka_unit_test(test_the_environment_is_passed_as_it_is_but_for_the_submitters_address),
        cmocka_unit_test(test_what_describes_the_machine_of_spark_submit_stays_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
