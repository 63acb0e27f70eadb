/* master_harness.h - plays a script to one master, as its links, its store and its clock.
 *
 * The harness keeps the promises of traffic.h and store.h, whatever the script says. It checks that
 * all that the master sends, stores and shows can be read, and that it never spins. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Unless @may_inject, the store holds the master's own records only, and each must be readable. */
void master_harness_run(const uint8_t *data, size_t size, bool may_inject);
