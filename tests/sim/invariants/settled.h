/* settled.h - what must come to hold once the faults have stopped. */
#pragma once

#include "invariants/ledger.h"

/* One master leads, its state matches the processes, all work that fits is running, every peer
 * follows the leader and has its answers, and the store holds all of that and no more. @snapshot is
 * the leader's state, or NULL if the last leader is dead. */
bool world_is_settled(struct world *world, const Fs__MasterStateResponse *snapshot, GError **error);

/* The name of the oldest challenge node, or NULL. It lasts until the next step. */
const char *oldest_challenge(const struct world *world);
