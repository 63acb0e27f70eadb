/* master_harness.h - runs a script against one master core, and simulates its links, its store and
 * its clock.
 *
 * Whatever the script says, the harness obeys the contracts in traffic.h and store.h. It checks
 * that everything the master sends, stores and renders can be parsed, and that its timers never
 * spin. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* If @may_inject, the script can put arbitrary records into the store. Otherwise the store holds
 * only what the master wrote, and the master must be able to read all of that back. */
void master_harness_run(const uint8_t *data, size_t size, bool may_inject);
