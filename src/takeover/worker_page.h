/* worker_page.h - reads the drivers off a stock worker's web page.
 *
 * Spark stores neither where a driver runs nor whether it has started, and a worker's report of a
 * driver's end is lost while no master leads. So a driver that no worker lists may be queued or may
 * have ended. The worker's page is the only place that tells the two apart. */
#pragma once

#include "proto/codec.h"

/* @state is RUNNING, FINISHED, FAILED, KILLED or ERROR. */
typedef void listed_driver_fn(void *context, const char *id, Fs__DriverState state);

/* Calls @listed for each running and each finished driver. Fails if @page is not the whole page of
 * the worker @worker_id. */
bool worker_page_read(const char *worker_id, const char *page, size_t size,
                      listed_driver_fn *listed, void *context, GError **error);
