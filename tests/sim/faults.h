/* faults.h - what goes wrong. Each run draws from some kinds only: mixing all of them always
 * would let the harshest hide the others. */
#pragma once

#include "world/world.h"

typedef uint64_t fault_set;

/* In half of all runs it spares the peers, so that no end of an executor has an excuse. */
fault_set faults_choose(struct world *world);

/* Does nothing if the fault that it draws finds no victim. */
void fault_inject(struct world *world, fault_set among);

void fault_overload_leader(struct world *world);
