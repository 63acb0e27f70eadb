/* need.h - what one executor or driver needs of a worker. It borrows all that it points to. */
#pragma once

#include "base/keyring.h"
#include "proto/codec.h"

struct need {
    int32_t cores;
    int32_t memory_mb;
    size_t n_resources;
    Fs__ResourceAmount **resources;
    bool spark; /* it is a JVM, so the worker must have an installation of Spark */

    /* A stock worker can run it only if the worker's dialect starts with this. NULL if none can. */
    const char *dialect;
    const char *relaunched_driver; /* its id, if it is a driver that has been placed before */
    secret_id secret_id;           /* a secret that the worker must hold, or NO_SECRET */
};
