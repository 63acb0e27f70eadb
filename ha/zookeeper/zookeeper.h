/* zookeeper.h - the persistence engine and leader election on a real ZooKeeper. */
#pragma once

#include "ha/common/persistence_engine.h"
#include "loop/loop.h"
#include "settings/settings.h"

struct engine_hook;

struct persistence_engine *zk_engine_open(struct loop *loop, const struct settings *settings,
                                          const Fs__Candidate *self, struct store_observer observer,
                                          struct engine_hook *hook);
