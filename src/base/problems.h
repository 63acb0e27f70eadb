/* problems.h - one GError that holds several, for checks that should not stop at the first. Its
 * message has a line for each. */
#pragma once

#include <glib.h>

/* Moves @error, if it is set, to the end of @problems. Its message is escaped to stay one line. */
void problems_add(GError **problems, GError **error);

/* The message of each error that was added. Any other GError has just its own. */
GStrv problems_list(const GError *problems);
