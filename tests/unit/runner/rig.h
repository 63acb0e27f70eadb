/* rig.h - the tests' fixture: a real runner in a temporary folder, and a record of its reports.
 * Paths are relative to that folder. The runner starts the test program itself as the shepherd. */
#pragma once

#include "../unit.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "orders.h"
#include "runner/runner.h"

#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)
#define SCRIPT(text) PB(Command, ARGUMENTS("sh", "-c", text))

/* Runs the event loop until @condition holds. */
#define AWAIT(rig, condition)                                                          \
    for (int64_t limit = g_get_monotonic_time() + G_TIME_SPAN_MINUTE; !(condition);) { \
        if (g_get_monotonic_time() > limit)                                            \
            fail_msg("it never happened that %s", #condition);                         \
        event_base_loopexit((rig)->base, &(struct timeval){.tv_usec = 5000});          \
        event_base_dispatch((rig)->base);                                              \
    }

struct rig {
    char *folder;
    struct settings *settings;
    Fs__WorkerDescription *worker;
    struct event_base *base;
    struct runner *runner;
    unsigned running_reports;
    GQueue ends;
    Fs__ProcessStatus *end; /* the one that was awaited last */
};

static inline void rig_on_report(void *context, const Fs__ProcessId *id G_GNUC_UNUSED,
                                 const Fs__ProcessStatus *status)
{
    struct rig *rig = context;
    if (process_has_ended(status))
        g_queue_push_tail(&rig->ends, pb_copy(status));
    else
        rig->running_reports++;
}

static inline void rig_on_change(void *rig G_GNUC_UNUSED)
{
}

static inline void rig_on_metrics(void *rig G_GNUC_UNUSED, const Fs__ProcessId *id G_GNUC_UNUSED,
                                  const Fs__ProcessMetrics *metrics G_GNUC_UNUSED)
{
}

#define RIG_AS_OWNER(rig) ((struct runner_owner){rig_on_report, rig_on_change, rig_on_metrics, rig})

static inline int rig_set_up(void **state)
{
    struct rig *rig = *state = g_new0(struct rig, 1);
    rig->folder = g_dir_make_tmp("firesteel-runner-XXXXXX", NULL);
    assert_return_code(chdir(rig->folder), errno);
    rig->settings = settings_load(
        DAEMON_WORKER, (char *[]){"worker", "spark://master:7077", NULL},
        (char *[]){"SPARK_LOCAL_DIRS=disk1,disk2",
                   "SPARK_WORKER_OPTS=-Dspark.worker.driverTerminateTimeout=200", NULL},
        NULL);
    rig->worker = pb_copy(WORKER);
    rig->base = event_base_new();
    rig->runner = runner_new(rig->base, rig->settings, rig->worker, RIG_AS_OWNER(rig), NULL);
    assert_non_null(rig->runner);
    return 0;
}

static inline int rig_tear_down(void **state)
{
    struct rig *rig = *state;
    g_clear_pointer(&rig->runner, runner_free);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1); /* no child is left, not even a zombie */
    assert_int_equal(rig->ends.length, 0);
    event_base_free(rig->base);
    assert_return_code(chdir("/"), errno);
    assert_true(g_spawn_sync(NULL, (char *[]){"rm", "-rf", rig->folder, NULL}, NULL,
                             G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL));
    pb_free(rig->end);
    pb_free(rig->worker);
    settings_free(rig->settings);
    g_free(rig->folder);
    g_free(rig);
    return 0;
}

static inline void launch(struct rig *rig, Fs__ProcessId *id, Fs__Command *command)
{
    g_autoptr(GBytes) order = pack_order(id, command, ALLOCATION);
    runner_launch(rig->runner, id, order, rig->settings->master_url);
}

static inline void await_end(struct rig *rig, Fs__ProcessState expected)
{
    AWAIT(rig, rig->ends.length > 0);
    pb_free(rig->end);
    rig->end = g_queue_pop_head(&rig->ends);
    if (rig->end->state != expected)
        fail_msg("%s: %s", PB_STATE_NAME(process_state, rig->end->state), rig->end->message);
}

static inline void await_exit(struct rig *rig, Fs__ProcessState expected, int exit_code)
{
    await_end(rig, expected);
    assert_true(rig->end->exit_code_known);
    assert_int_equal(rig->end->exit_code, exit_code);
}

static inline void await_failure(struct rig *rig, const char *reason)
{
    await_end(rig, FS__PROCESS_STATE__PROCESS_FAILED);
    assert_false(rig->end->exit_code_known);
    assert_contains(rig->end->message, reason);
}

static inline bool exists(const char *path)
{
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Empty if there is no such file. */
static inline char *read_file(const char *path)
{
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static inline void write_file(const char *path, const char *text, int mode)
{
    g_autofree char *folder = g_path_get_dirname(path);
    assert_return_code(g_mkdir_with_parents(folder, 0700), errno);
    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, mode, NULL));
}

static inline void assert_file(const char *path, const char *expected)
{
    g_autofree char *text = read_file(path);
    assert_string_equal(text, expected);
}
