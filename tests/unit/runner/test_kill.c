/* No process is left, however a launch ends. The scripts write their process ids to files. */
#include "rig.h"

#include <stdlib.h>

#define EXITED FS__PROCESS_STATE__PROCESS_EXITED
#define KILLED FS__PROCESS_STATE__PROCESS_KILLED

/* Ignores SIGTERM, as does an orphan that it leaves in another session. */
#define STUBBORN                                                         \
    "trap '' TERM; (setsid sh -c 'echo $$ > orphan; exec sleep 300' &);" \
    "echo $PPID > shepherd; echo $$ > main;"

static pid_t read_pid(const char *name)
{
    g_autofree char *path = g_build_filename("work/d", name, NULL);
    g_autofree char *text = read_file(path);
    return (pid_t)strtol(text, NULL, 10);
}

static pid_t await_pid(struct rig *rig, const char *name)
{
    AWAIT(rig, read_pid(name) > 0);
    return read_pid(name);
}

static bool is_alive(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *stat = read_file(path);
    return *stat && !strstr(stat, ") Z ");
}

static void a_kill_starts_with_sigterm_for_the_whole_tree(void **state)
{
    struct rig *rig = *state;
    rig->settings->driver_terminate_timeout_ms = 300000;
    launch(rig, DRIVER("d"),
           SCRIPT("trap 'wait; exit 7' TERM;"
                  "setsid sh -c 'trap \"echo bye; exit\" TERM; echo $$ > child;"
                  "              while :; do sleep 0.05; done' & wait"));
    await_pid(rig, "child");
    runner_kill(rig->runner, DRIVER("d"));
    await_exit(rig, KILLED, 7);
    assert_file("work/d/stdout", "bye\n");
    runner_kill(rig->runner, DRIVER("d"));
}

static void a_kill_spares_other_launches(void **state)
{
    struct rig *rig = *state;
    launch(rig, EXECUTOR("app", 0), PB(Command, ARGUMENTS("sleep", "300")));
    launch(rig, EXECUTOR("app", 1), SCRIPT("until test -e go; do sleep 0.01; done"));
    AWAIT(rig, rig->running_reports == 2);
    runner_kill(rig->runner, EXECUTOR("app", 0));
    await_exit(rig, KILLED, 128 + SIGTERM);
    write_file("work/app/1/go", "", 0600);
    await_exit(rig, EXITED, 0);
}

static void what_ignores_sigterm_gets_sigkill(void **state)
{
    struct rig *rig = *state;
    launch(rig, DRIVER("d"), SCRIPT(STUBBORN "sleep 300"));
    pid_t orphan = await_pid(rig, "orphan");
    runner_kill(rig->runner, DRIVER("d"));
    await_exit(rig, KILLED, 128 + SIGKILL);
    assert_false(is_alive(orphan));
}

static void a_launch_that_is_stuck_before_its_start_can_be_killed(void **state)
{
    struct rig *rig = *state;
    assert_return_code(mkdir("work/d", 0700), errno);
    assert_return_code(mkfifo("work/d/stderr", 0600), errno);
    launch(rig, DRIVER("d"), SCRIPT("true"));
    AWAIT(rig, exists("work/d/stdout"));
    runner_kill(rig->runner, DRIVER("d"));
    await_end(rig, KILLED);
    assert_false(rig->end->exit_code_known);
    assert_int_equal(rig->running_reports, 0);
}

static void leftovers_end_before_the_exit_is_reported(void **state)
{
    struct rig *rig = *state;
    launch(rig, DRIVER("d"), SCRIPT(STUBBORN "until test -s orphan; do sleep 0.01; done; exit 5"));
    await_exit(rig, EXITED, 5);
    assert_false(is_alive(await_pid(rig, "orphan")));
}

static void a_script_that_kills_its_group_spares_the_shepherd(void **state)
{
    struct rig *rig = *state;
    launch(rig, DRIVER("d"), SCRIPT("kill -HUP 0"));
    await_exit(rig, EXITED, 128 + SIGHUP);
}

static void killing_the_shepherd_ends_its_processes(void **state)
{
    struct rig *rig = *state;
    launch(rig, DRIVER("d"),
           SCRIPT("sleep 300 & echo $! > child; echo $$ > main; echo $PPID > shepherd; wait"));
    pid_t shepherd = await_pid(rig, "shepherd");
    AWAIT(rig, rig->running_reports == 1);
    kill(shepherd, SIGKILL);
    await_exit(rig, EXITED, 128 + SIGKILL);
    assert_contains(rig->end->message, "shepherd");
    assert_false(is_alive(read_pid("main")));
    assert_false(is_alive(read_pid("child")));
}

static void killing_the_worker_ends_its_shepherds_and_processes(void **state)
{
    struct rig *rig = *state;
    pid_t worker = fork();
    assert_return_code(worker, errno);
    if (worker == 0) {
        event_reinit(rig->base);
        launch(rig, DRIVER("d"), SCRIPT(STUBBORN "sleep 300"));
        _exit(event_base_dispatch(rig->base));
    }
    pid_t orphan = await_pid(rig, "orphan");
    pid_t process = await_pid(rig, "main");
    kill(worker, SIGKILL);
    assert_int_equal(waitpid(worker, NULL, 0), worker);
    AWAIT(rig, !is_alive(orphan) && !is_alive(process) && !is_alive(read_pid("shepherd")));
}

static void freeing_the_runner_ends_what_runs(void **state)
{
    struct rig *rig = *state;
    launch(rig, DRIVER("d"), SCRIPT(STUBBORN "sleep 300"));
    pid_t orphan = await_pid(rig, "orphan");
    pid_t process = await_pid(rig, "main");
    g_clear_pointer(&rig->runner, runner_free);
    assert_false(is_alive(orphan));
    assert_false(is_alive(process));
}

static void other_children_of_the_worker_are_left_alone(void **state)
{
    struct rig *rig = *state;
    pid_t other = fork();
    if (other == 0)
        _exit(0);
    AWAIT(rig, !is_alive(other));
    launch(rig, DRIVER("d"), SCRIPT("true"));
    await_exit(rig, EXITED, 0);
    assert_int_equal(waitpid(other, NULL, 0), other);
}

int main(int argc, char **argv)
{
    if (argc > 1 && g_str_equal(argv[1], "shepherd"))
        return shepherd_main(argv + 1);
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_kill_starts_with_sigterm_for_the_whole_tree),
        RIG_TEST(a_kill_spares_other_launches),
        RIG_TEST(what_ignores_sigterm_gets_sigkill),
        RIG_TEST(a_launch_that_is_stuck_before_its_start_can_be_killed),
        RIG_TEST(leftovers_end_before_the_exit_is_reported),
        RIG_TEST(a_script_that_kills_its_group_spares_the_shepherd),
        RIG_TEST(killing_the_shepherd_ends_its_processes),
        RIG_TEST(killing_the_worker_ends_its_shepherds_and_processes),
        RIG_TEST(freeing_the_runner_ends_what_runs),
        RIG_TEST(other_children_of_the_worker_are_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
