/* shuffle_service.h - keeps Spark's external shuffle service running beside the worker.
 *
 * It is launched as if it were executor number PORT of an app called shuffle-service, so that it
 * gets a shepherd and logs. Its database of executors is in a scratch folder. So the database
 * survives a restart of the service, and is deleted with the shuffle files when the worker ends.
 * Like any other process, the service can outlive its worker and be adopted. */
#pragma once

#include "loop/loop.h"
#include "runner/names.h"
#include "runner/runner.h"

struct shuffle_service;

/* Called once, from the loop. @failure is NULL if the service listens, or says why it ended
 * first. */
typedef void shuffle_started_fn(void *context, const GError *failure);

/* Launches the service, unless @runner has adopted it. @settings and @runner must outlive the
 * result. If @started is NULL, a service that fails to start is tried again. */
struct shuffle_service *shuffle_service_new(struct loop *loop, const struct settings *settings,
                                            struct runner *runner, shuffle_started_fn *started,
                                            void *context, GError **error);

/* The process is the runner's, and is left alone. */
void shuffle_service_free(struct shuffle_service *service);

/* Takes the runner's reports about SHUFFLE_APP_ID. */
void shuffle_service_on_report(struct shuffle_service *service, const Fs__ProcessId *id,
                               const Fs__ProcessStatus *status);

/* A digest of the JVM options that it runs with. An adopted service that has others is stopped, and
 * then starts again with ours. */
const char *shuffle_service_options(const struct shuffle_service *service);

bool shuffle_service_is_up(const struct shuffle_service *service);
