/* heartbeats.h - which workers a master hears, whether it leads or not.
 *
 * A native worker sends heartbeats to every master, and says how often. If they stop, the leader
 * makes that worker UNKNOWN, long before spark.worker.timeout. If most stop while a standby still
 * hears them, the fault is the leader's, and it steps down. */
#pragma once

#include "cluster/state/cluster.h"

struct heartbeats {
    struct timeout_clock *clock;
    struct cluster *const *cluster; /* the master's, which is NULL unless it leads */
    unsigned workers_heard;

    /* While a standby hears over twice as many: its count, and when it first reported that. */
    unsigned heard_by_standby;
    int64_t first_report_ms;
    struct timer report_expiry; /* also keeps the clock running when no worker is heard */
};

/* A member of the master's record of each link. All zeros is a link without heartbeats. */
struct heartbeat_link {
    struct heartbeats *all;
    link_id link;
    int64_t interval_ms;
    struct timer overdue; /* set while its worker counts as heard */
};

/* Any message counts, since a heartbeat may be queued behind thousands of others. */
void heartbeats_on_message(struct heartbeats *all, struct heartbeat_link *record, link_id link,
                           const Fs__Message *message);
void heartbeats_on_closed(struct heartbeat_link *record);

/* A standby reports that it hears @workers_heard. Steps down if we have lost most of our workers,
 * and such reports have shown for a second that a standby has not. */
void hand_over_if_cut_off(struct heartbeats *all, unsigned workers_heard);
