/* shuffle_service.h - keeps Spark's external shuffle service running beside the worker.
 *
 * It runs as executor PORT of an app called shuffle-service, so it has a shepherd and logs like
 * any other. What it knows of executors is in a scratch folder: that outlives its own restarts,
 * and goes with the worker, as the shuffle files do. */
#pragma once

#include "loop/loop.h"
#include "proto/codec.h"
#include "settings/settings.h"

struct shuffle_service;

/* Called once, from the loop: with NULL when the service first listens, or with why it did not. */
typedef void shuffle_started_fn(void *context, const GError *failure);

/* @settings and @worker must outlive the service. */
struct shuffle_service *shuffle_service_new(struct loop *loop, const struct settings *settings,
                                            const Fs__WorkerDescription *worker,
                                            shuffle_started_fn *started, void *context,
                                            GError **error);

/* Blocks until it has ended. */
void shuffle_service_free(struct shuffle_service *service);

bool shuffle_service_is_up(const struct shuffle_service *service);
