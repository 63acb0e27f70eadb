/* Takes out "store, then tell". The linker sends the cluster's calls of commit_begin() here. */
#include "cluster/state/commit.h"

void real_commit(struct cluster *cluster) __asm__("__real_commit_begin");
void tell_and_commit(struct cluster *cluster) __asm__("__wrap_commit_begin");

void tell_and_commit(struct cluster *cluster)
{
    traffic_move(&cluster->effects->traffic, &cluster->commit->for_next);
    real_commit(cluster);
}
