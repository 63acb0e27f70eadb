/* driver_command.h - fits a Spark driver's command to this worker. It was written on another
 * machine, whose addresses and folders need not work here. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Replaces the driver's spark.master with the worker's @master_url, unless it lists all of those
 * addresses already, or is no spark:// URL. The worker's addresses are known to reach the leader
 * from here, even through a forwarded port. They are not added to the driver's, because a driver
 * registers once at each address of the leader. */
void driver_use_workers_masters(GStrv java_options, GStrv arguments, const char *master_url);

/* Whether the variable is one that lists folders or files, none of which exists on this machine. */
bool variable_names_absent_paths(const char *name, const char *value);
