/* cache.h - shortens a failover: a standby reads in advance the records that are written once and
 * never change, which are most of a large store. Ids are never reused within a store, so a cached
 * record is valid for as long as ZooKeeper lists its id. */
#pragma once

#include "ha/zookeeper/state.h"

void cache_clear(struct cache *cache);
void cache_step(struct engine *engine);

/* Returns a new reference, or NULL if the record has to be read from ZooKeeper. */
GBytes *cache_find(struct engine *engine, enum folder folder, const char *id);
