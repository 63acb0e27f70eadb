/* reports.h - converts a stock worker's reports on its executors and drivers to our types.
 * What is returned belongs to the decoder's arena. */
#pragma once

#include "proto/codec.h"
#include "spark/decoder.h"

struct processes {
    size_t count;
    Fs__Process **items;
};

/* For WorkerLatestState, which lists ExecutorDescriptions and driver ids. Spark 3.3 does not give
 * an executor's memory or profile, so they are 0. */
struct processes decode_processes(struct decoder *decoder, struct named_value executors,
                                  struct named_value drivers);

/* For WorkerSchedulerStateResponse, which wraps each of those together with its resources. */
struct processes decode_processes_with_resources(struct decoder *decoder,
                                                 struct named_value executors,
                                                 struct named_value drivers);

/* @executor is any object that has an appId and an execId. */
Fs__ProcessId *decode_executor_id(struct decoder *decoder, struct named_value executor);
Fs__ProcessId *decode_driver_id(struct decoder *decoder, struct named_value id);

/* These read an ExecutorStateChanged and a DriverStateChanged. */
Fs__ProcessStatus *decode_executor_status(struct decoder *decoder, struct named_value change);
Fs__ProcessStatus *decode_driver_end(struct decoder *decoder, struct named_value change);
