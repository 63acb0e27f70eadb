/* takeover.h - takes a live cluster over from Spark's masters, as a hook of the ZooKeeper engine.
 *
 * 1. As a standby, a master stands in Spark's election (see latch.h). It may not lead until the
 *    barrier is there.
 * 2. The master that then claims the epoch reads Spark's records, and replaces the store's with
 *    their import. The last write also raises the barrier's version from 0.
 * 3. It loads the store as any new leader does.
 *
 * The core sees nothing before step 3. So if step 2 is interrupted, the next leader repeats it from
 * the start. Spark's records are only read. */
#pragma once

#include "loop/loop.h"
#include "settings/settings.h"

struct engine_hook;

/* Why a store that has been used cannot take Spark's records. It takes the folder twice. */
#define TWO_CLUSTERS_FORMAT \
    "both %s/firesteel and %s/master_status hold a cluster. Delete the one that is out of date"

/* Borrows both arguments. Free it after the engine.
 *
 * Without spark.firesteel.takeOverFromSpark, the hook writes nothing. It keeps a master from
 * leading a new store while any other stands in Spark's election, or while step 2 is unfinished. */
struct engine_hook *takeover_new(struct loop *loop, const struct settings *settings);
void takeover_free(struct engine_hook *hook);
