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

typedef void runner_report_fn(void *context, const Fs__ProcessId *id,
                              const Fs__ProcessStatus *status);

/* Creates the work folder, and watches SIGCHLD on @base. @settings and @worker must outlive the
 * runner. */
struct runner *runner_new(struct event_base *base, const struct settings *settings,
                          const Fs__WorkerDescription *worker, runner_report_fn *report,
                          void *context, GError **error);

/* Kills whatever still runs, without reports, and deletes the scratch folders. Blocks until both
 * are done. Not to be called from inside a report. */
void runner_free(struct runner *runner);

/* @order is a packed Message that holds LaunchExecutor or LaunchDriver. */
void runner_launch(struct runner *runner, const Fs__ProcessId *id, GBytes *order);

/* Sends SIGTERM to the process tree, and SIGKILL after a wait. Does nothing if @id has ended. */
void runner_kill(struct runner *runner, const Fs__ProcessId *id);

/* Deletes the scratch folders of an app that has finished, once its last executor has ended. */
void runner_cleanup_app(struct runner *runner, const char *app_id);

/* The main function of `firesteel shepherd`, which is the parent of one executor or driver (see
 * shepherd.c). The children of cleanup.h and disk_reader.h start here too. */
int shepherd_main(char **argv);
