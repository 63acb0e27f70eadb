/* reports.h - what a stock worker says of its executors and drivers, in our terms.
 * What is returned belongs to the decoder's arena. */
#pragma once

#include "proto/codec.h"
#include "spark/decoder.h"

struct processes {
    size_t count;
    Fs__Process **items;
};

/* From a sequence of ExecutorDescriptions and one of driver ids. Spark 3.3 does not give an
 * executor's memory or profile, so they are 0. */
struct processes decode_processes(struct decoder *decoder, struct named_value executors,
                                  struct named_value drivers);

/* The same where each comes in a response that also holds its resources. */
struct processes decode_processes_with_resources(struct decoder *decoder,
                                                 struct named_value executors,
                                                 struct named_value drivers);

/* @executor is any object that has an appId and an execId. */
Fs__ProcessId *decode_executor_id(struct decoder *decoder, struct named_value executor);
Fs__ProcessId *decode_driver_id(struct decoder *decoder, struct named_value id);

/* These read an ExecutorStateChanged and a DriverStateChanged. */
Fs__ProcessStatus *decode_executor_status(struct decoder *decoder, struct named_value change);
Fs__ProcessStatus *decode_driver_end(struct decoder *decoder, struct named_value change);
