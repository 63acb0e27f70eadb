/* launch_messages.h - builds LaunchExecutor and LaunchDriver for a stock Spark worker.
 * What is returned belongs to the encoder's arena. */
#pragma once

#include "proto/codec.h"
#include "spark/encoder.h"

/* Returns NULL, with a warning, if the app has no readable spark_description. */
const struct java_value *encode_launch_executor(const struct encoder *encoder,
                                                const Fs__LaunchExecutor *launch,
                                                const struct java_value *master_url);

const struct java_value *encode_launch_driver(const struct encoder *encoder,
                                              const Fs__LaunchDriver *launch);
