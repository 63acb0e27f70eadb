/* drills.h - faults that hit a settled cluster, one at a time. With nothing else going on, the
 * oracle can say how soon the masters must react, and that they must then keep still. */
#pragma once

#include "world/world.h"

/* Plays one drill, or none if it does not suit this cluster, and returns whether it did. The
 * disruptions that it has begun may still be in force. */
bool drill_play(struct world *world);
