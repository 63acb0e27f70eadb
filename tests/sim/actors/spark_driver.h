/* spark_driver.h - a model of a Spark driver. It registers with every master, three times at most
 * and without a token. Once it has an id it never dials again: a new leader must dial it. */
#pragma once

#include "world/world.h"

void spark_driver_start(struct machine *machine);
