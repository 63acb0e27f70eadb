/* loader.h - reads every record that is not in the cache, once the epoch is claimed. This is
 * Spark's readPersistedData. ZooKeeper answers these reads after the claim, which was a write, so
 * they see all that earlier leaders wrote. The claim also keeps those leaders from writing more. */
#pragma once

#include "ha/zookeeper/state.h"

void loader_clear(struct loader *loader);

/* Returns true once every record is loaded. The caller then takes them, as an array of
 * struct record. */
bool loader_step(struct engine *engine);
GPtrArray *loader_take_records(struct loader *loader);
