/* json_layout.h - formats JSON as Spark's pretty printer does: one `"key" : value` on each line,
 * and no line break after "[". Jansson has no flag for either. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

void json_lay_out(GString *text, const json_t *json);

/* For writing a large value piece by piece. The first appends all that precedes a member's value.
 * The second appends one item to an array whose "[" is written. @depth counts the enclosing
 * objects. */
void json_lay_out_key(GString *text, const char *key, int depth, bool is_first);
void json_lay_out_item(GString *text, const json_t *item, int depth);
