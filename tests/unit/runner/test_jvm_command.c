/* The command line of a JVM, for a Spark home that is made of empty files. */
#include "rig.h"

#include "runner/jvm_command.h"

static int set_up(void **state)
{
    rig_set_up(state);
    g_setenv("JAVA_HOME", "/opt/java", TRUE);
    write_file("spark/jars/slf4j-api-2.0.17.jar", "", 0600);
    write_file("spark/jars/spark-core_2.13-4.1.2.jar", "", 0600);
    return 0;
}

static void assert_command_line(const Fs__Command *command, char **environment,
                                const char *expected)
{
    g_auto(GStrv) arguments = jvm_command_line(command, 512, "spark", environment, NULL);
    assert_non_null(arguments);
    g_autofree char *joined = g_strjoinv("|", arguments);
    assert_string_equal(joined, expected);
}

static void assert_refused(const char *spark_home, const char *cause)
{
    g_autoptr(GError) error = NULL;
    char *environment[] = {NULL};
    assert_null(
        jvm_command_line(PB(Command, .main_class = "Main"), 512, spark_home, environment, &error));
    assert_contains(error->message, cause);
}

TEST(test_an_executor_starts_as_under_stock_spark)
{
    char *options[] = {"-Dspark.driver.port=17200", "-Dgreeting=a b"};
    char *arguments[] = {"--executor-id", "0", ""};
    assert_command_line(PB(Command, .main_class = "Backend", .n_java_options = 2,
                           .java_options = options, .n_arguments = 3, .arguments = arguments),
                        (char *[]){"JAVA_HOME=/opt/java", NULL},
                        "/opt/java/bin/java|-cp|"
                        "spark/conf:spark/jars/slf4j-api-2.0.17.jar:spark/jars/*|-Xmx512M|"
                        "-Dspark.driver.port=17200|-Dgreeting=a b|Backend|--executor-id|0|");
}

TEST(test_the_class_path_is_ordered_and_has_no_repeats)
{
    write_file("etc/log4j2.properties", "", 0600);
    write_file("hadoop/core-site.xml", "", 0600);
    char *entries[] = {"a.jar::hadoop", "b.jar", "a.jar"};
    assert_command_line(
        PB(Command, .main_class = "Main", .n_class_path = 3, .class_path = entries),
        (char *[]){"SPARK_DIST_CLASSPATH=c.jar:b.jar", "YARN_CONF_DIR=yarn",
                   "HADOOP_CONF_DIR=hadoop/", "SPARK_CONF_DIR=etc", NULL},
        "/opt/java/bin/java|-cp|a.jar:hadoop/:b.jar:etc/:spark/jars/slf4j-api-2.0.17.jar:"
        "spark/jars/*:yarn:c.jar|-Xmx512M|Main");
}

TEST(test_the_options_file_is_split_as_by_a_shell)
{
    write_file("spark/conf/java-opts", "\uFEFF-Da=1 '-Db=x y'\r\n\n# a remark\n-Dc=$HOME\n", 0600);
    assert_command_line(PB(Command, .main_class = "Main"), (char *[]){"JAVA_HOME=", NULL},
                        "/opt/java/bin/java|-Da=1|-Db=x y|-Dc=$HOME|-cp|"
                        "spark/conf/:spark/jars/slf4j-api-2.0.17.jar:spark/jars/*|-Xmx512M|Main");
}

static void assert_driver_flags(bool of_spark_4)
{
    char *options[] = {"-Dio.netty.allocator.type=unpooled"};
    const Fs__Command *command =
        PB(Command, .main_class = "org.apache.spark.deploy.worker.DriverWrapper",
           .n_java_options = 1, .java_options = options);
    g_auto(GStrv) arguments = jvm_command_line(command, 512, "spark", (char *[]){NULL}, NULL);
    g_autofree char *joined = g_strjoinv("|", arguments);
    assert_contains(joined, "|-Xmx512M|-XX:+IgnoreUnrecognizedVMOptions|--add-opens=");
    assert_contains(joined, "|--add-opens=java.base/sun.nio.ch=ALL-UNNAMED|");
    assert_contains(joined, "=unpooled|org.apache.spark.deploy.worker.DriverWrapper");
    assert_int_equal(strstr(joined, "|--add-modules=jdk.incubator.vector|") != NULL, of_spark_4);
}

TEST(test_a_driver_gets_the_module_flags_of_the_workers_spark)
{
    assert_driver_flags(true);
    assert_int_equal(
        rename("spark/jars/spark-core_2.13-4.1.2.jar", "spark/jars/spark-core_2.13-3.5.5.jar"), 0);
    assert_driver_flags(false);
}

TEST(test_a_broken_installation_is_named)
{
    assert_refused(NULL, "this worker has no SPARK_HOME");
    assert_refused("elsewhere", "elsewhere/jars");
    write_file("spark/conf/java-opts", "-Da=1\n'-Db\n", 0600);
    assert_refused("spark", "spark/conf/java-opts, line 2: ");
    assert_true(g_file_set_contents("spark/conf/java-opts", "\xff\xfe-\0D\0", 6, NULL));
    assert_refused("spark", "spark/conf/java-opts holds NUL bytes, as UTF-16 does");
    g_unsetenv("JAVA_HOME");
    g_autofree char *path = g_strdup(g_getenv("PATH"));
    g_setenv("PATH", "/nowhere", TRUE);
    assert_refused("spark", "no JAVA_HOME, and no java on its PATH");
    g_setenv("PATH", path, TRUE);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, set_up, rig_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(test_an_executor_starts_as_under_stock_spark),
        IN_FOLDER(test_the_class_path_is_ordered_and_has_no_repeats),
        IN_FOLDER(test_the_options_file_is_split_as_by_a_shell),
        IN_FOLDER(test_a_driver_gets_the_module_flags_of_the_workers_spark),
        IN_FOLDER(test_a_broken_installation_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
