/* runner.h - runs executors and drivers as real processes, like Spark's ExecutorRunner and
 * DriverRunner. What to run, kill or restart is decided in src/agent.
 *
 * Every launch is reported RUNNING at most once and then ends exactly once, as FAILED (it never
 * started), EXITED or KILLED. By then nothing of its process tree is left. Reports come from the
 * event loop, never from inside a call. A driver that has ended may be launched again under the
 * same id. It then keeps its folder, and appends to its logs. */
#pragma once

#include <event2/event.h>

#include "proto/codec.h"
#include "settings/settings.h"

/* In the Java options of an executor, this stands for its first scratch folder. */
#define SCRATCH_PLACEHOLDER "{{SCRATCH_DIR}}"

struct runner;

/* The first two functions should save the runner, if its processes are to outlive the worker. */
struct runner_owner {
    void (*on_report)(void *context, const Fs__ProcessId *id, const Fs__ProcessStatus *status);
    void (*on_change)(void *context); /* any other, even from inside runner_launch() */
    void (*on_metrics)(void *context, const Fs__ProcessId *id, const Fs__ProcessMetrics *metrics);
    void *context;
};

/* Creates the work folder, and watches SIGCHLD on @base. If limits are to be enforced, it logs how.
 * @settings and @worker must outlive the runner. */
struct runner *runner_new(struct event_base *base, const struct settings *settings,
                          const Fs__WorkerDescription *worker, struct runner_owner owner,
                          GError **error);

/* Kills whatever still runs, without reports, and deletes the scratch folders. Blocks until both
 * are done. Not to be called from inside a report. */
void runner_free(struct runner *runner);

/* Frees the runner, and leaves its processes and folders for the next worker to adopt. */
void runner_leave(struct runner *runner);

/* Appends the descriptors that the result refers to. They remain the runner's. */
Fs__SavedRunner *runner_save(const struct runner *runner, GArray *descriptors);

/* Takes over the launches of an earlier worker, and their descriptors. What happened to them in the
 * meantime is reported from the loop. */
void runner_adopt(struct runner *runner, const Fs__SavedRunner *saved, GArray *descriptors);

/* Whether @id has been launched or adopted, and its end not reported yet. */
bool runner_has(const struct runner *runner, const Fs__ProcessId *id);

/* @order is a packed Message that holds LaunchExecutor or LaunchDriver. Does nothing if the runner
 * has @id. The process is told of the masters in @master_url. */
void runner_launch(struct runner *runner, const Fs__ProcessId *id, GBytes *order,
                   const char *master_url);

/* Sends SIGTERM to the process tree, and SIGKILL after a wait. Does nothing if @id has ended. */
void runner_kill(struct runner *runner, const Fs__ProcessId *id);

/* Deletes the scratch folders of an app that has finished, once its last executor has ended. */
void runner_cleanup_app(struct runner *runner, const char *app_id);

/* The main function of `firesteel shepherd`, which is the parent of one executor or driver (see
 * shepherd.c). The children of cleanup.h, disk_reader.h, health.h and keeper.h start here too. */
int shepherd_main(char **argv);
