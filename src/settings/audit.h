/* audit.h - what becomes of keys that are not in the table. */
#pragma once

#include "settings/inputs.h"

/* Fails if one of @inputs asks for a protection that we do not give. Otherwise warns of each that
 * is meant for @daemon and has no effect. Keys for jobs or the other daemon pass in silence. */
bool inputs_audit(GTree *inputs, enum daemon daemon, GError **error);
