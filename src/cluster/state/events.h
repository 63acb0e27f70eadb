/* events.h - the latest things that a leader has done or learned, as `firesteel events` shows them.
 */
#pragma once

#include "base/log.h"
#include "cluster/state/cluster.h"

enum event_kind {
    EVENT_LEADER_ELECTED,
    EVENT_LEADER_ALIVE,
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
    EVENT_DRIVER_REQUEUED,
    EVENT_DRIVER_ENDED,
    EVENT_QUEUES_CHANGED,
    EVENT_JOB_MOVED,
};

struct events {
    GQueue kept;        /* of Fs__Event, oldest first */
    uint64_t last;      /* the sequence number of the newest */
    uint64_t published; /* that of the newest that has been sent to all who wait for events */

    struct throttle warnings;
    struct timer count_warnings;
};

void events_free(struct events *events);

/* Logs the text, and keeps it as an event about @subject. */
void log_event(struct cluster *cluster, enum event_kind kind, const char *subject,
               const char *format, ...) G_GNUC_PRINTF(4, 5);

/* For a warning that peers can cause as often as they like. The log gets the first few of a burst,
 * and then the number of the rest. */
void log_peer_warning(struct cluster *cluster, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* An executor as the subject of an event: APP/NUMBER. The caller owns the result. */
char *executor_name(const Fs__ProcessId *id);
