/* ids.h - ids for new apps and drivers, such as "app-20260101120000-0007". None is used twice,
 * by this leader or a later one. The caller owns each result. */
#pragma once

#include "cluster/state/cluster.h"

char *new_application_id(struct cluster *cluster);
char *new_driver_id(struct cluster *cluster);
