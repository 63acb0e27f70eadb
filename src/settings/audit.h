/* audit.h - checks the keys that are not in the table of settings. */
#pragma once

#include "settings/inputs.h"

/* Fails if one of @inputs turns on a security feature of Spark's that Firesteel lacks. Otherwise
 * warns of each key that is meant for @daemon and has no effect. Keys for jobs or for the other
 * daemon get no warning. */
bool inputs_audit(GTree *inputs, enum daemon daemon, GError **error);
