/* leader_watch.h - a standby finds out that a master has failed long before ZooKeeper's session
 * timeout, and has the store evict it. It holds a link to each master ahead of it in the election.
 *
 * A master is gone if its address once answered with its process id, and now refuses or answers
 * with another id. It is evicted at once. But a firewall can refuse too, so the first candidate
 * gets a brief challenge, if it is one that answers them.
 *
 * A master is also suspected if it answers no ping for spark.firesteel.leaderTimeout, or answers
 * that its store has stalled. If it is the first candidate, the store then challenges it. When an
 * evicted master turns out to be alive, the timeout was too short for this cluster, and doubles for
 * a while.
 */
#pragma once

#include "cluster/heartbeats.h"
#include "cluster/state/effects.h"
#include "proto/store.h"

enum {
    PINGS_PER_TIMEOUT = 5
};

struct leader_watch;

/* Borrows all its arguments. */
struct leader_watch *leader_watch_new(const struct settings *settings,
                                      struct master_effects *effects, struct timeout_clock *clock,
                                      const struct heartbeats *heartbeats);
void leader_watch_free(struct leader_watch *watch);

/* From now on watches the masters that this STORE_CANDIDATES_CHANGED has ahead of us. */
void leader_watch_update(struct leader_watch *watch, const struct store_event *event);

/* Returns false if the link is not one of the leader_watch's. */
bool leader_watch_on_link(struct leader_watch *watch, const struct link_event *event);

/* Whether our own store has stalled. */
void leader_watch_set_store_stalled(struct leader_watch *watch, bool stalled);

/* spark.firesteel.leaderTimeout, as far as it is lengthened now. */
int64_t leader_watch_timeout_ms(const struct leader_watch *watch);

/* How many evicted masters we have seen come back. */
uint64_t leader_watch_live_evictions(const struct leader_watch *watch);
