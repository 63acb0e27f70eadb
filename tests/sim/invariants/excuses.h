/* excuses.h - the cases in which the oracle accepts that work is lost, ended or repeated.
 *
 * Each follows from an entry of docs/guarantees.md, which its comment names in [brackets]. So do
 * the few exceptions that stand beside their checks. A case with no such entry is a bug. */
#pragma once

#include "invariants/ledger.h"

/* Whether a leader of @epoch or later may believe that @peer's process no longer exists. */
bool may_seem_gone(const struct node *peer, uint64_t epoch);

/* The same, or @peer may have timed out. Faults of masters and of ZooKeeper never count. */
bool may_be_given_up(const struct node *peer, uint64_t epoch);

/* Whether a leader may have taken @run for lost through no fault of its own. */
bool run_may_be_given_up(const struct run *run);

/* Whether @run has ended on a stock worker, and the leader may never learn how. */
bool end_may_be_unknown(const struct run *run);

/* Whether a leader may have given up on a worker, and then on its return. */
bool may_have_left_the_lists(const struct worker_facts *worker);

/* [Clocks] excuses what a leader reads off its wall clock, once that has jumped. */
bool masters_clocks_have_jumped(const struct world *world);

/* Whether a drain's deadline, or a preemption, lets a leader kill @run now. */
bool may_be_moved(const struct run *run);

/* Whether @run may stay on a worker that has a deadline, however long we wait. */
bool may_outstay_deadline(const struct run *run);

/* Whether the app of this executor may not have heard a warning that was sent in time. */
bool may_miss_warning(const struct run *run);

/* Whether a leader may count the end of this executor towards spark.deploy.maxExecutorRetries. */
bool may_count_as_failure(const struct run *run);

/* Whether the history may drop a record of the same kind as @submission, given @more of them. */
bool history_may_drop(const struct submission *submission, unsigned more);
