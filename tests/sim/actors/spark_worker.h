/* spark_worker.h - a model of a stock Spark worker. It drops a report that it cannot send, cannot
 * tell two launches of one driver apart, and obeys any order from its master's address. When it
 * loses its master it tries every master once, then only the lost one, and in the end exits. */
#pragma once

#include "world/world.h"

void spark_worker_start(struct machine *machine);
