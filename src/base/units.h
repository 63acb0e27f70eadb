/* units.h - numbers, booleans, sizes, durations and JVM options as Spark's users write them.
 * Blanks around a value do not count. Errors quote the text. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    KIB = 1 << 10,
    MIB = 1 << 20
};

bool parse_integer(const char *text, int64_t least, int64_t most, int64_t *value, GError **error);

bool parse_boolean(const char *text, bool *value, GError **error);

/* Sets @choice to the index of @text among @choices, in any letter case. They end with NULL. */
bool parse_choice(const char *const *choices, const char *text, unsigned *choice, GError **error);

/* Splits JVM options as a shell would, except that "#" starts no comment. An error does not quote
 * the text, which may hold a secret. */
GStrv parse_options(const char *text, GError **error);

/* "512m", "4G". A bare number counts units of @bare_bytes. */
bool parse_size(const char *text, int64_t bare_bytes, int64_t *bytes, GError **error);

/* A size of at least 1 MiB and at most 2^31 - 1 MiB, rounded down to MiB. */
bool parse_memory(const char *text, int64_t bare_bytes, int64_t *memory_mb, GError **error);

/* "500ms", "10s", "2min". A bare number counts units of @bare_ms. */
bool parse_duration(const char *text, int64_t bare_ms, int64_t *ms, GError **error);
