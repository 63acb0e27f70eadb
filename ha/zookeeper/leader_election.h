/* leader_election.h - ZooKeeper's leader election recipe: each master creates an ephemeral
 * sequential node, and the one with the lowest number may lead. It first claims the epoch, which
 * makes every later write of an earlier leader fail. The node of a master that is proved dead is
 * removed at once, so that nobody waits for its session to expire. */
#pragma once

#include "ha/zookeeper/state.h"

enum {
    FENCE_OPS = 2
};

void election_init(struct election *election);
void election_clear(struct election *election);

/* Returns whether it had anything to do. */
bool election_step(struct engine *engine);

/* Sends STORE_CANDIDATES_CHANGED. */
void election_report_candidates(struct engine *engine, bool master_joined);

/* Adds the FENCE_OPS checks that make a multi fail unless we lead: our election node still exists,
 * and the epoch is still ours. */
void election_add_fence(const struct engine *engine, GPtrArray *ops);
