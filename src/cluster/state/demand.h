/* demand.h - what apps ask for, and the order in which they are served.
 *
 * A demand is one profile of one app. Those that would take an executor now stand in lines, one
 * for each shape of executor. If the first in a line finds no room, neither would those behind it,
 * so the scheduler's work grows with the number of shapes, and not of waiting apps. */
#pragma once

#include "cluster/state/booking.h"

struct demand {
    struct app *app;
    Fs__Profile *profile;
    int64_t executors; /* that count towards its target */
    struct demand_line *line;
    GSequenceIter *place; /* in that line; both are NULL unless it wants more */
};

struct demand_line {
    char *shape;
    GSequence *demands;      /* by the age of their apps, then by profile id; never empty */
    GSequenceIter *entry;    /* of its head, in the cluster's line_heads */
    uint64_t passed_over_in; /* the last pass of the scheduler that found it no room */
};

/* What a demand would take now. Cores are dealt in steps. If the app has fixed its executors'
 * cores, a step is one executor. If not, it is one core, and all the steps that a worker gets make
 * a single executor. */
struct executor_request {
    struct need step; /* what the first step on a worker needs */
    bool fixed_cores;
    int64_t steps;
    int64_t executors;
};

struct demand *demand_new(struct app *app, const Fs__Profile *profile);
void demand_free(struct demand *demand);

struct executor_request demand_executor_request(const struct demand *demand);

/* Puts it into its line or takes it out. @served: its app may be given executors now. */
void demand_update(struct demand *demand, bool served);

/* The first head of a line that comes after @last, which may be NULL. NULL if there is none. */
struct demand *demand_next(const struct cluster *cluster, const struct demand *last);
