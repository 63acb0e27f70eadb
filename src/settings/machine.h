/* machine.h - how much of the machine this process may use, counted as the JVM counts it.
 *
 * Both functions honour the limits of the process's cgroups and of their parents, in v1 and v2. */
#pragma once

#include <stdint.h>

/* The CPUs in its affinity mask, or its CPU quota rounded up if that is less. */
int64_t machine_cores(void);

/* The physical memory, or its memory limit if that is less. */
int64_t machine_memory_bytes(void);
