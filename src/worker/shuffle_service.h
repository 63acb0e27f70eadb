/* shuffle_service.h - keeps Spark's external shuffle service running beside the worker.
 *
 * It is launched as if it were executor number PORT of an app called shuffle-service, so that it
 * gets a shepherd and logs. Its database of executors is in a scratch folder. So the database
 * survives a restart of the service, and is deleted with the shuffle files when the worker ends. */
#pragma once

#include "loop/loop.h"
#include "proto/codec.h"
#include "settings/settings.h"

struct shuffle_service;

/* Called once, from the loop. @failure is NULL if the service listens, or says why it ended
 * first. */
typedef void shuffle_started_fn(void *context, const GError *failure);

/* @settings and @worker must outlive the service. */
struct shuffle_service *shuffle_service_new(struct loop *loop, const struct settings *settings,
                                            const Fs__WorkerDescription *worker,
                                            shuffle_started_fn *started, void *context,
                                            GError **error);

/* Blocks until it has ended. */
void shuffle_service_free(struct shuffle_service *service);

bool shuffle_service_is_up(const struct shuffle_service *service);
