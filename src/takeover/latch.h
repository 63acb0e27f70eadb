/* latch.h - Spark's election, which is Curator's LeaderLatch. Each master creates an ephemeral
 * sequential node in one folder. The names are sorted by what follows "latch-", and the first
 * leads.
 *
 * Our masters stand in line there too, and never remove a node of Spark's: nothing in it says whose
 * it is, so only the end of its session shows that the master is gone. Once a node of ours is
 * first, we add the barrier. That is a persistent node with nothing after "latch-", so it stays
 * first, and no master of Spark's leads until an operator deletes it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Below spark.deploy.zookeeper.dir. */
#define LATCH_FOLDER "/leader_election"
#define LATCH_BARRIER "taken-over-by-firesteel-latch-"

struct latch {
    bool has_barrier;
    unsigned spark_masters;
    char *own;           /* the name of this master's node, or NULL */
    char *first_of_ours; /* the name of the first node if any master of ours made it, or NULL */
};

/* A name for the node of the master @process_id, to which ZooKeeper appends the number. */
char *latch_node_prefix(uint64_t process_id);

/* Replaces @latch with what the folder's children, @names, show to the master @process_id. */
void latch_update(struct latch *latch, char *const *names, size_t count, uint64_t process_id);
void latch_clear(struct latch *latch);
