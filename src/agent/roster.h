/* roster.h - what a worker runs and what it ran, kept for display alone. No I/O. */
#pragma once

#include "proto/codec.h"
#include "settings/settings.h"

struct roster_entry {
    Fs__Process *process;
    GBytes *order; /* the leader's message */
    GList node;
};

enum {
    PROCESS_STATES = FS__PROCESS_STATE__PROCESS_DECOMMISSIONED + 1
};

/* The executors or the drivers. Each queue holds struct roster_entry, oldest first. */
struct roster_section {
    GQueue live;
    GQueue ended;
    int64_t retained;
    uint64_t end_counts[PROCESS_STATES]; /* how many there have ever been in each state */
};

struct roster {
    struct roster_section executors;
    struct roster_section drivers;
};

void roster_init(struct roster *roster, const struct settings *settings);
void roster_clear(struct roster *roster);

/* The entry is the caller's to update until that gives it an end. */
struct roster_entry *roster_add(struct roster *roster, const Fs__Process *process, GBytes *order);
void roster_update(struct roster *roster, struct roster_entry *entry,
                   const Fs__ProcessStatus *status);

/* What the live ones hold of @capacity, for the caller to own. It names each resource of that. */
Fs__Allocation *roster_usage(const struct roster *roster, const Fs__Allocation *capacity);
