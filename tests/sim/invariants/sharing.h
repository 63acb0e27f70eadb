/* sharing.h - checks the rules of queues in a settled cluster, from the processes that really run.
 * tests/unit/cluster/queue_rules.h checks each decision, but without faults. */
#pragma once

#include "invariants/fit.h"

/* Whether a cap or drivers.maxShare may keep one more process of @entry from starting. */
bool cap_may_forbid(const Fs__MasterStateResponse *snapshot, const struct entry *entry,
                    const struct need *need);

/* Fails if @entry plainly should have had an executor preempted for @need. */
bool nothing_gives_way(const Fs__MasterStateResponse *snapshot, const struct entry *entry,
                       const struct need *need, GError **error);

/* No queue has grown over its cap, and preemption has stopped. */
bool queues_are_at_rest(const struct world *world, const Fs__MasterStateResponse *snapshot,
                        GError **error);
