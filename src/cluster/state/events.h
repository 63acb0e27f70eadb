/* events.h - the latest things that the leaders have done or learned, as `firesteel events` shows
 * them, and who gave the order if there was one.
 *
 * Leaders and orders, workers, and jobs each have a ring of their own, so that a flood of one does
 * not push out the others. An event of the first ring is stored with what it tells of. The others
 * are stored lazily. */
#pragma once

#include "base/log.h"
#include "cluster/state/event_ring.h"

enum event_kind {
    EVENT_LEADER_ELECTED,
    EVENT_LEADER_ALIVE,
    EVENT_LEADER_STEPPING_DOWN,
    EVENT_LEADER_STOPPING,
    EVENT_WORKER_REGISTERED,
    EVENT_WORKER_AWAY,
    EVENT_WORKER_BACK,
    EVENT_WORKER_STOPPING,
    EVENT_WORKER_DECOMMISSIONED,
    EVENT_WORKER_DRAINED,
    EVENT_WORKER_UNDRAINED,
    EVENT_WORKER_UNHEALTHY,
    EVENT_WORKER_HEALTHY,
    EVENT_WORKER_LOST,
    EVENT_APP_REGISTERED,
    EVENT_APP_AWAY,
    EVENT_APP_BACK,
    EVENT_APP_ENDED,
    EVENT_EXECUTOR_LAUNCHED,
    EVENT_EXECUTOR_PREEMPTED,
    EVENT_EXECUTOR_ENDED,
    EVENT_DRIVER_SUBMITTED,
    EVENT_DRIVER_LAUNCHED,
    EVENT_DRIVER_AWAY,
    EVENT_DRIVER_RESTARTING,
    EVENT_DRIVER_REQUEUED,
    EVENT_DRIVER_ENDED,
    EVENT_QUEUES_CHANGED,
    EVENT_JOB_MOVED,
    EVENT_ORDER_KILL,
    EVENT_ORDER_KILL_ALL,
    EVENT_ORDER_CLEAR,
};

enum event_group {
    GROUP_LEADERS, /* and orders */
    GROUP_WORKERS,
    GROUP_JOBS,
    GROUP_COUNT,
};

struct sender; /* of an order */

struct events {
    struct event_ring rings[GROUP_COUNT];
    struct sender *sender; /* of the order that is being carried out, or NULL */
    uint64_t last;         /* the sequence number of the newest in this epoch */
    uint64_t published;    /* that of the newest that has been sent to all who wait for events */

    struct throttle warnings;
    struct timer count_warnings;
};

struct events *events_new(void);
void events_free(struct events *events);

/* These two enclose the handling of an order. @address is its link's, and may be NULL. */
void order_begin(struct cluster *cluster, const Fs__Message *order, const char *address);
void order_end(struct cluster *cluster);

/* An order may leave work to a later step. While it is being handled, order_postpone() returns a
 * reference to its sender. In the later step, order_resume() takes the place of order_begin(). */
struct sender *order_postpone(const struct cluster *cluster);
void order_resume(struct cluster *cluster, struct sender *sender);
void sender_unref(struct sender *sender);

/* Such as "alice at 10.0.0.5, via the command line". NULL unless an order is being carried out. */
const char *ordered_by(const struct cluster *cluster);

/* Logs the text, and keeps it as an event about @subject. An event of a kind that can be ordered
 * also says who ordered it. */
void log_event(struct cluster *cluster, enum event_kind kind, const char *subject,
               const char *format, ...) G_GNUC_PRINTF(4, 5);

/* The same for EVENT_LEADER_ELECTED. @previous_leader may be NULL. */
void log_election(struct cluster *cluster, const char *previous_leader, const char *text);

bool event_is(const Fs__Event *event, enum event_kind kind);

/* All that are kept and are later than the one named, oldest first. The array borrows them. */
GPtrArray *events_after(const struct cluster *cluster, uint64_t epoch, uint64_t sequence);

/* The record of a page, or NULL if the page is empty. */
GBytes *events_pack(const struct cluster *cluster, unsigned number);

/* Takes the events out of @record, unless they have no place in this term. */
void events_restore(struct cluster *cluster, const char *id, Fs__EventsRecord *record);

/* For a warning that peers can cause as often as they like. The log gets the first few of a burst,
 * and then the number of the rest. */
void log_peer_warning(struct cluster *cluster, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* An executor as the subject of an event: APP/NUMBER. The caller owns the result. */
char *executor_name(const Fs__ProcessId *id);
