/* id_pattern.h - the ids of apps, drivers and workers, which name znodes and folders.
 * A pattern is the part of Java's format strings that makes sense for an id: text, %s for the next
 * word, and %d or %0Nd for the number, which comes after every word. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Fails unless @id is safe as the name of a znode or a folder. */
bool id_check(const char *id, GError **error);

/* Formats an id from @words, which ends with NULL, and @number. Returns NULL unless @pattern has a
 * %s for each word, followed by a %d for the number. */
char *id_pattern_format(const char *pattern, const char *const *words, uint64_t number);

/* These check a pattern from the settings, and return a copy of it. The first is for apps and
 * drivers, whose one word is the time. A worker's words are the time and its host. */
char *normalize_id_pattern(const char *text, GError **error);
char *normalize_worker_id_pattern(const char *text, GError **error);
