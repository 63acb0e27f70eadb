/* black_hole.h - the persistence engine for recovery mode NONE. The master always leads and nothing
 * is stored, as with Spark's MonarchyLeaderAgent and BlackHolePersistenceEngine. */
#pragma once

#include "ha/common/persistence_engine.h"
#include "loop/loop.h"

struct persistence_engine *black_hole_open(struct loop *loop, const Fs__Candidate *self,
                                           struct store_observer observer);
