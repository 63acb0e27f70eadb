/* What a process is started with, and what is reported when it ends or cannot start. */
#include "rig.h"

#include <fcntl.h>
#include <sys/resource.h>

#define EXITED FS__PROCESS_STATE__PROCESS_EXITED

static void output_and_exit_code_are_kept(void **state)
{
    struct rig *rig = *state;
    launch(rig, EXECUTOR("app", 7), SCRIPT("cat; echo out; echo err >&2; : > made; exit 3"));
    await_exit(rig, EXITED, 3);
    assert_string_equal(rig->end->message, "Command exited with code 3");
    assert_int_equal(rig->running_reports, 1);
    assert_file("work/app/7/stdout", "out\n");
    assert_file("work/app/7/stderr", "err\n");
    assert_true(exists("work/app/7/made"));
    assert_false(exists("disk1"));
}

static void a_relaunched_driver_appends_to_its_logs(void **state)
{
    struct rig *rig = *state;
    for (int attempt = 0; attempt < 2; attempt++) {
        launch(rig, DRIVER("d"), SCRIPT("echo $FIRESTEEL_DRIVER_ID"));
        await_exit(rig, EXITED, 0);
    }
    assert_file("work/d/stdout", "d\nd\n");
}

static void odd_arguments_and_values_arrive_unchanged(void **state)
{
    struct rig *rig = *state;
    char *odd = "'a' \"b\" $HOME * \\ \n \xf0\x9f\x94\xa5";
    g_autofree char *large = g_strnfill(100000, 'x');
    launch(rig, DRIVER("arguments"), PB(Command, ARGUMENTS("printf", "[%s]", "", odd)));
    launch(rig, DRIVER("values"),
           PB(Command, ARGUMENTS("printenv", "a.b", "EMPTY", "L1", "L2", "L3"),
              ENVIRONMENT(VARIABLE("a.b", odd), VARIABLE("EMPTY", ""), VARIABLE("L1", large),
                          VARIABLE("L2", large), VARIABLE("L3", large))));
    await_exit(rig, EXITED, 0);
    await_exit(rig, EXITED, 0);
    g_autofree char *arguments = g_strdup_printf("[][%s]", odd);
    g_autofree char *values = g_strjoin("\n", odd, "", large, large, large, "", NULL);
    assert_file("work/arguments/stdout", arguments);
    assert_file("work/values/stdout", values);
}

static void the_commands_own_path_finds_the_program(void **state)
{
    struct rig *rig = *state;
    write_file("bin/greet", "#!/bin/sh\necho hello", 0700);
    g_autofree char *path = g_build_filename(rig->folder, "bin", NULL);
    launch(rig, DRIVER("d"), PB(Command, ARGUMENTS("greet"), ENVIRONMENT(VARIABLE("PATH", path))));
    await_exit(rig, EXITED, 0);
    assert_file("work/d/stdout", "hello\n");
}

static void no_descriptor_or_signal_setting_is_inherited(void **state)
{
    struct rig *rig = *state;
    int inherited = open("/dev/null", O_RDONLY);
    sighandler_t before = signal(SIGPIPE, SIG_IGN);
    launch(rig, DRIVER("descriptors"), SCRIPT("ls /proc/$$/fd; readlink /proc/$$/fd/0"));
    await_exit(rig, EXITED, 0);
    assert_file("work/descriptors/stdout", "0\n1\n2\n/dev/null\n");

    launch(rig, DRIVER("mask"), PB(Command, ARGUMENTS("grep", "SigBlk", "/proc/self/status")));
    await_exit(rig, EXITED, 0);
    assert_file("work/mask/stdout", "SigBlk:\t0000000000000000\n");

    launch(rig, DRIVER("pipe"), SCRIPT("kill -PIPE $$"));
    await_exit(rig, EXITED, 128 + SIGPIPE);
    signal(SIGPIPE, before);
    close(inherited);
}

static void a_failure_to_start_gives_its_reason(void **state)
{
    struct rig *rig = *state;
    write_file("work/d/plain", "text", 0600);
    write_file("work/taken", "", 0600);
    g_autofree char *long_name = g_strnfill(50000, 'x');
    const struct {
        Fs__ProcessId *id;
        Fs__Command *command;
        const char *reason;
    } cases[] = {
        {DRIVER("d"), PB(Command, ARGUMENTS("no-such-program")), "no-such-program"},
        {DRIVER("d"), PB(Command, ARGUMENTS("./absent")), "No such file or directory"},
        {DRIVER("d"), PB(Command, ARGUMENTS("./plain")), "Permission denied"},
        {DRIVER("d"), PB(Command, ARGUMENTS(long_name)), "File name too long"},
        {DRIVER("d"), PB(Command, .main_class = "Main"), "SPARK_HOME"},
        {DRIVER(".."), SCRIPT("true"), "cannot name a folder"},
        {EXECUTOR("taken", 0), SCRIPT("true"), "taken: Not a directory"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        launch(rig, cases[i].id, cases[i].command);
        await_failure(rig, cases[i].reason);
    }
    assert_int_equal(rig->running_reports, 0);
}

static void a_worker_out_of_descriptors_reports_from_its_loop(void **state)
{
    struct rig *rig = *state;
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, usual.rlim_max});
    launch(rig, DRIVER("d"), SCRIPT("true"));
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_int_equal(rig->ends.length, 0);
    await_failure(rig, "Too many open files");
}

static void an_unusable_work_folder_is_an_error(void **state)
{
    struct rig *rig = *state;
    write_file("file", "", 0600);
    struct settings settings = {.work_dir = "file/work"};
    g_autoptr(GError) error = NULL;
    assert_null(runner_new(rig->base, &settings, rig->worker, RIG_AS_OWNER(rig), &error));
    assert_string_equal(error->message, "cannot use the work folder file/work: Not a directory");
}

/* Launches a JVM whose `java` is a script that runs @body. */
static void launch_jvm(struct rig *rig, Fs__ProcessId *id, const char *body)
{
    g_autofree char *script = g_strconcat("#!/bin/sh\n", body, NULL);
    g_autofree char *java_home = g_build_filename(rig->folder, "jdk", NULL);
    write_file("jdk/bin/java", script, 0700);
    write_file("spark/jars/scala-library-2.13.16.jar", "", 0600);
    g_free(rig->settings->spark_home);
    rig->settings->spark_home = g_build_filename(rig->folder, "spark", NULL);
    launch(rig, id,
           PB(Command, .main_class = "Main", ARGUMENTS("{{EXECUTOR_ID}}"),
              LIST(java_options, char *, "-Dsecret={{APP_ID}}"),
              ENVIRONMENT(VARIABLE("JAVA_HOME", java_home))));
}

static void a_jvm_gets_sparks_command_line_and_header(void **state)
{
    struct rig *rig = *state;
    launch_jvm(rig, EXECUTOR("app", 4), "shift 2; echo $SPARK_SCALA_VERSION \"$@\"; echo own >&2");
    await_exit(rig, EXITED, 0);
    assert_file("work/app/4/stdout", "2.13 -Xmx512M -Dsecret=app Main 4\n");
    g_autofree char *log = read_file("work/app/4/stderr");
    assert_true(g_str_has_prefix(log, "Spark Executor Command: \""));
    assert_true(g_str_has_suffix(log, "\"-Dsecret=*********(redacted)\" \"Main\" \"4\"\n"
                                      "========================================\n\nown\n"));
}

static void a_full_disk_fails_a_jvm(void **state)
{
    struct rig *rig = *state;
    assert_return_code(mkdir("work/d", 0700), errno);
    assert_return_code(symlink("/dev/full", "work/d/stderr"), errno);
    launch_jvm(rig, DRIVER("d"), "true");
    await_failure(rig, "stderr: No space left on device");
}

static void a_log_that_cannot_grow_does_not_end_its_process(void **state)
{
    struct rig *rig = *state;
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, usual.rlim_max});
    launch(rig, DRIVER("d"), SCRIPT("seq 300000"));
    setrlimit(RLIMIT_FSIZE, &usual);
    await_exit(rig, EXITED, 0);
}

static void scratch_folders_last_until_the_app_and_its_executors_have_ended(void **state)
{
    struct rig *rig = *state;
    launch_jvm(rig, EXECUTOR("app", 0), "printf %s \"$SPARK_EXECUTOR_DIRS\"");
    await_exit(rig, EXITED, 0);
    g_autofree char *listed = read_file("work/app/0/stdout");
    g_auto(GStrv) dirs = g_strsplit(listed, ":", -1);
    assert_int_equal(g_strv_length(dirs), 2);
    struct stat folder;
    assert_return_code(stat(dirs[1], &folder), errno);
    assert_int_equal(folder.st_mode & 0777, 0700);

    g_autofree char *block = g_build_filename(dirs[0], "block", NULL);
    write_file(block, "shuffled", 0600);
    launch_jvm(rig, EXECUTOR("app", 1), "cat \"${SPARK_EXECUTOR_DIRS%:*}/block\"");
    runner_cleanup_app(rig->runner, "app");
    await_exit(rig, EXITED, 0);
    assert_file("work/app/1/stdout", "shuffled");
    AWAIT(rig, !exists(dirs[0]) && !exists(dirs[1]));

    g_autofree char *worker_dir = g_path_get_dirname(dirs[0]);
    assert_true(exists(worker_dir));
    g_clear_pointer(&rig->runner, runner_free);
    assert_false(exists(worker_dir));
    assert_true(exists("disk1"));
}

static void one_scratch_disk_is_enough(void **state)
{
    struct rig *rig = *state;
    write_file("disk1", "", 0600);
    launch_jvm(rig, EXECUTOR("app", 0), "test -d \"$SPARK_EXECUTOR_DIRS\"");
    await_exit(rig, EXITED, 0);

    assert_return_code(rename("disk2", "removed"), errno);
    write_file("disk2", "", 0600);
    launch_jvm(rig, EXECUTOR("app", 1), "true");
    await_failure(rig, "cannot create the folder");
}

int main(int argc, char **argv)
{
    if (argc > 1 && g_str_equal(argv[1], "shepherd"))
        return shepherd_main(argv + 1);
    const struct CMUnitTest tests[] = {
        RIG_TEST(output_and_exit_code_are_kept),
        RIG_TEST(a_relaunched_driver_appends_to_its_logs),
        RIG_TEST(odd_arguments_and_values_arrive_unchanged),
        RIG_TEST(the_commands_own_path_finds_the_program),
        RIG_TEST(no_descriptor_or_signal_setting_is_inherited),
        RIG_TEST(a_failure_to_start_gives_its_reason),
        RIG_TEST(a_worker_out_of_descriptors_reports_from_its_loop),
        RIG_TEST(an_unusable_work_folder_is_an_error),
        RIG_TEST(a_jvm_gets_sparks_command_line_and_header),
        RIG_TEST(a_full_disk_fails_a_jvm),
        RIG_TEST(a_log_that_cannot_grow_does_not_end_its_process),
        RIG_TEST(scratch_folders_last_until_the_app_and_its_executors_have_ended),
        RIG_TEST(one_scratch_disk_is_enough),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
