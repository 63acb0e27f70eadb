/* events.h - the latest events of a term, for the log and for those who follow them.
 * A follower hears of an event only once what it tells of is committed. */
#pragma once

#include "base/traffic.h"
#include "proto/codec.h"

struct cluster;
struct request;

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
    EVENT_WORKER_LOST,
    EVENT_APP_REGISTERED,
    EVENT_APP_AWAY,
    EVENT_APP_BACK,
    EVENT_APP_ENDED,
    EVENT_EXECUTOR_LAUNCHED,
    EVENT_EXECUTOR_ENDED,
    EVENT_DRIVER_SUBMITTED,
    EVENT_DRIVER_LAUNCHED,
    EVENT_DRIVER_REQUEUED,
    EVENT_DRIVER_ENDED,
};

struct events {
    GQueue events;         /* of Fs__Event, oldest first */
    uint64_t last;         /* the sequence number of the newest */
    uint64_t published;    /* that of the newest that all followers have been sent */
    GHashTable *followers; /* by link, the struct request that waits for the next event */
};

void events_init(struct events *events);
void events_clear(struct events *events);

/* Logs the text, and keeps it as an event about @subject. */
void log_event(struct cluster *cluster, enum event_kind kind, const char *subject,
               const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Answers the followers, if anything has happened since the last call. */
void events_publish(struct cluster *cluster);

void on_request_events(const struct request *request, const Fs__RequestEvents *message);
void events_on_closed(struct cluster *cluster, link_id link);
