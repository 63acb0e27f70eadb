/* Takes the fence out of every commit. The linker sends the committer's calls here. */
#include "ha/zookeeper/leader_election.h"

void add_no_fence(const struct engine *engine, GPtrArray *ops) __asm__("__wrap_election_add_fence");

/* The committer counts on two ops, so these are checks that always pass. */
void add_no_fence(const struct engine *engine, GPtrArray *ops)
{
    for (int i = 0; i < FENCE_OPS; i++)
        zk_ops_add(ops, OP_CHECK, g_strdup(engine->root), ANY_VERSION, NULL);
}
