/* driver.h - a submitted driver in the leader's books. It is either queued or booked on a worker,
 * and keeps its id and its place in the queue however often it is placed. */
#pragma once

#include "cluster/state/booking.h"

struct driver {
    struct cluster *cluster;
    Fs__DriverRecord *record; /* all that never changes */
    uint32_t placements;
    bool kill_requested;
    bool relaunching; /* queued again after losing its worker */

    uint64_t passed_over_in; /* the last pass of the scheduler that found it no room */
    struct booking *booking;
    GSequenceIter *place; /* its entry in the cluster's queued_drivers, if it has no booking */
    GList node;
};

/* Enters a queued driver, and stores nothing. Takes over @record. */
struct driver *driver_new(struct cluster *cluster, Fs__DriverRecord *record);
void driver_free(struct driver *driver);

struct driver *driver_find(const struct cluster *cluster, const char *id);
struct need driver_need(const struct driver *driver);

/* @waiting_reason may be NULL. The caller owns the result. */
Fs__DriverSummary *driver_summarize(const struct driver *driver, const char *waiting_reason);

void launch_driver(struct driver *driver, struct worker *worker);

/* Takes the driver out of the queue, to be served by @booking. */
void driver_occupy(struct driver *driver, struct booking *booking);

/* After each of these four the booking no longer serves the driver, which may have been freed.
 * The caller releases the booking. */
void driver_on_end(struct driver *driver, const Fs__ProcessStatus *status);
void driver_on_worker_lost(struct driver *driver, const Fs__ProcessStatus *status);
void driver_on_never_started(struct driver *driver);
void driver_on_vanished(struct driver *driver); /* it may have run, and so must not run again */

/* A worker that we had given up on reports how its copy of the driver @id ended. */
void driver_on_end_of_old_copy(struct cluster *cluster, const char *id,
                               const Fs__ProcessStatus *status);

void driver_on_submit(const struct request *request, const Fs__RequestSubmitDriver *submission);
void driver_on_kill(const struct request *request, const Fs__RequestKillDriver *message);
void driver_on_kill_all(const struct request *request);
void driver_on_status(const struct request *request, const Fs__RequestDriverStatus *message);
