/* leader_watch.h - a standby finds out that a master has failed long before ZooKeeper's session
 * timeout, and has the store evict it. It holds a link to each master ahead of it in the election.
 *
 * A dead master is evicted at once. A closed link does not prove one dead, and nor does a refused
 * dial alone, which a firewall can cause. The proof is an address that once answered with the
 * master's process id, and now refuses or answers with another id.
 *
 * A master is suspected if it answers no ping for spark.firesteel.leaderTimeout, or answers that
 * its store has stalled. If it is the first candidate, the store then challenges it. When an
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

/* spark.firesteel.leaderTimeout, as far as it is lengthened now. */
int64_t leader_watch_timeout_ms(const struct leader_watch *watch);

/* How many evicted masters we have seen come back. */
uint64_t leader_watch_live_evictions(const struct leader_watch *watch);
