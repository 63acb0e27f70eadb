/* story.h - one run: a storm of faults and new work, then a calm in which all must settle. */
#pragma once

#include "world/world.h"

/* Adds to @stats. Does not return if a promise is broken. */
void story_play(uint64_t seed, struct stats *stats, bool traced);
