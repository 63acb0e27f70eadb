/* audit.h - checks the keys and JVM options that are not in the table of settings. */
#pragma once

#include "settings/inputs.h"

/* Adds to @problems (see base/problems.h) each of @inputs that turns on a security feature of
 * Spark's that Firesteel lacks. Warns of each key or JVM option that is meant for @daemon and has
 * no effect. Keys for jobs or for the other daemon get no warning. */
void inputs_audit(GTree *inputs, enum daemon daemon, GError **problems);
