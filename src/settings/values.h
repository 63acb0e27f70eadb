/* values.h - one setting's value, from text into its field and back. */
#pragma once

#include "settings/table.h"

/* Errors quote the text but do not name the setting. */
bool setting_parse(const struct setting *row, const char *text, struct settings *settings,
                   GError **error);

/* The same for one member of a family. */
bool setting_parse_member(const struct setting *row, const char *member, const char *text,
                          struct settings *settings, GError **error);

/* Returns text that setting_parse() would read as the same value, or NULL if it is unset or
 * a family. */
char *setting_format(const struct setting *row, const struct settings *settings);

/* Exchanges its value in @a for that in @b. */
void setting_swap(const struct setting *row, struct settings *a, struct settings *b);

void setting_init(const struct setting *row, struct settings *settings);
void setting_clear(const struct setting *row, struct settings *settings);
