/* procfs.h - adds up the memory and CPU time of the caller's descendants, from /proc. It visits no
 * other process, so its cost does not grow with the rest of the machine.
 *
 * Memory is what the kernel cannot drop: anonymous and shared pages, in RAM or in swap. Page cache
 * and mapped files do not count. A page that several processes have counts once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct tree_use {
    int64_t memory_kb;
    int64_t resident_kb; /* the same, but with a page counted for each process that has it */
    int64_t cpu_ms;      /* includes children that have ended, if their parent waited for them */
};

/* Whether this kernel lists a process's children. If not, nothing is ever found. */
bool procfs_lists_children(void);

/* Whose pages to divide among the processes that share them, which takes milliseconds for each GiB.
 * With less than DIVIDE_ALL, memory_kb may be too high. */
enum division {
    DIVIDE_NONE,
    DIVIDE_LIKELY, /* those of a process that shows signs of sharing */
    DIVIDE_ALL,
};

struct tree_use procfs_measure_descendants(enum division division);

/* The CPU time of the children that the caller has waited for. */
int64_t reaped_cpu_ms(void);
