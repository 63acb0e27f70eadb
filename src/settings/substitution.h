/* substitution.h - replaces ${env:NAME}, ${system:name} and ${spark.key} in the values of keys, as
 * Spark's ConfigReader does. A reference to what is not set stays as it is. */
#pragma once

#include "settings/inputs.h"

/* Changes every key but those that the table marks as literal. If a key's references never end, it
 * gets a problem, which input_check() reports. */
void inputs_substitute(GTree *inputs, char **environment);

bool has_reference(const char *value);
