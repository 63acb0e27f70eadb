/* launch.h - books a process on a worker that has room for it, and tells the worker to start it. */
#pragma once

#include "cluster/state/app.h"
#include "cluster/state/driver.h"

void launch_executor(struct worker *worker, const struct demand *demand, const struct need *need);
void launch_driver(struct worker *worker, struct driver *driver);
