/* need.h - what one executor or driver needs of a worker. It borrows all that it points to. */
#pragma once

#include "base/keyring.h"
#include "proto/releases.h"

struct need {
    int32_t cores;
    int32_t memory_mb;
    size_t n_resources;
    Fs__ResourceAmount **resources;
    bool spark; /* it is a JVM, so the worker must have an installation of Spark */
    struct wanted_release release; /* only for a JVM */
    bool sets_java_home;
    bool suits_stock_workers;      /* of that release */
    GPtrArray *excluded;           /* the ids of the workers that it keeps off, or NULL */
    const char *relaunched_driver; /* its id, if it is a driver that has been placed before */
    secret_id secret_id;           /* a secret that the worker must hold, or NO_SECRET */
};
