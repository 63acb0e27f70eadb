#include "../unit.h"

#include "cli/job.h"
#include "cli/spark_job.h"

static const struct flag flags[] = {
    {"follow", NULL, "", 'f'},
    {"tail", "N", "", 'n'},
    {"class", "C", "", 0},
    {"conf", "K=V", "", 0},
    {0},
};
static const struct command list_command = {"list", .flags = {flags}};
static const struct command show_command = {"show", .operands = OPERAND_APP, .flags = {flags},
                                            .usage = {"ID"}};
static const struct command submit_command = {
    "submit", .operands = OPERAND_PROGRAM | OPERAND_SPARK_FILE, .flags = {flags, job_flags}};

static bool parse(struct arguments *arguments, const struct command *command, const char *line,
                  GError **error)
{
    g_autofree char *whole = g_strconcat("firesteel ", line, NULL);
    g_auto(GStrv) argv = NULL;
    assert_true(g_shell_parse_argv(whole, NULL, &argv, NULL));
    return arguments_parse(arguments, command, argv, error);
}

TEST(options_end_at_a_program_but_not_at_an_id_or_a_spark_file)
{
    static const struct {
        const struct command *command;
        const char *line, *operands, *tail;
        bool is_spark;
    } cases[] = {
        {&show_command, "x -n 5", "x", "5", false},
        {&show_command, "-fn5 --tail=6 x", "x", "6", false},
        {&show_command, "-- -x", "-x", NULL, false},
        {&submit_command, "ls --tail 5 -- x", "ls|--tail|5|--|x", NULL, false},
        {&submit_command, "python3 job.py --tail 5", "python3|job.py|--tail|5", NULL, false},
        {&submit_command, "-n 5 -- job.py --tail 6 ''", "job.py|--tail|6|", "5", false},
        {&submit_command, "job.py a --tail 5 b -- --tail 6", "job.py|a|b|--tail|6", "5", true},
        {&submit_command, "'http://h/a.jar?v=1' -n 5", "http://h/a.jar?v=1", "5", true},
        {&submit_command, "--class C -- http://h/download", "http://h/download", NULL, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Arguments) arguments;
        assert_true(parse(&arguments, cases[i].command, cases[i].line, NULL));
        g_autofree char *operands = g_strjoinv("|", arguments.operands);
        if (!g_str_equal(operands, cases[i].operands) ||
            g_strcmp0(flag_value(&arguments, "tail"), cases[i].tail) != 0 ||
            spark_job_is_meant(&arguments) != cases[i].is_spark)
            fail_msg("%s: read as %s", cases[i].line, operands);
    }
}

TEST(a_mistake_is_named)
{
    static const struct {
        const struct command *command;
        const char *line, *message;
    } cases[] = {
        {&list_command, "--folow", "unknown option --folow"},
        {&list_command, "-f -x", "unknown option -x"},
        {&list_command, "--tail", "--tail needs a value"},
        {&list_command, "--json=yes", "--json takes no value"},
        {&list_command, "extra", "unexpected argument extra"},
        {&show_command, "", "no id is given: firesteel show ID"},
        {&show_command, "a b", "unexpected argument b"},
        {&submit_command, "--", "no COMMAND is given; it goes after --"},
        {&submit_command, "job.py --day 3",
         "unknown option --day; the application's own go after --"},
        {&submit_command, "job.py --res 3",
         "unknown option --res; the application's own go after --"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Arguments) arguments;
        g_autoptr(GError) error = NULL;
        if (parse(&arguments, cases[i].command, cases[i].line, &error))
            fail_msg("%s was accepted", cases[i].line);
        assert_string_equal(error->message, cases[i].message);
    }
}

static Fs__DriverDescription *describe(const char *line, GError **error)
{
    g_auto(Arguments) arguments;
    assert_true(parse(&arguments, &submit_command, line, NULL));
    return spark_job_describe(&arguments, "spark://a:1,b:2", error);
}

TEST(a_flag_beats_a_spark_property_and_its_default_does_not)
{
    g_autoptr(Fs__DriverDescription) driver =
        describe("/a.jar --class C --cores 3 --conf spark.driver.cores=2 --gpus 1 --name etl "
                 "--conf spark.driver.memory=2g --env A=b x",
                 NULL);
    assert_int_equal(driver->cores, 3);
    assert_int_equal(driver->memory_mb, 2048);
    assert_string_equal(driver->resources[0]->name, "gpu");
    assert_string_equal(driver->name, "etl");
    assert_string_equal(driver->jar_url, "/a.jar");
    assert_string_equal(driver->command->environment[0]->value, "b");
    assert_string_equal(driver->command->arguments[driver->command->n_arguments - 1], "x");
}

TEST(a_bad_spark_application_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {
        {"missing.py", "there is no file missing.py"},
        {"/a.py --conf novalue", "--conf is not NAME=VALUE"},
        {"/a.py --conf spark.driver.memory=lots", "spark.driver.memory"},
        {"/a.py \xff", "not UTF-8"},
        {"/a.py --name \xff", "not UTF-8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(describe(cases[i][0], &error));
        assert_contains(error->message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_end_at_a_program_but_not_at_an_id_or_a_spark_file),
        cmocka_unit_test(a_mistake_is_named),
        cmocka_unit_test(a_flag_beats_a_spark_property_and_its_default_does_not),
        cmocka_unit_test(a_bad_spark_application_is_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
