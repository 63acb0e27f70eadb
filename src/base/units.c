#include "base/units.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"

/* One of these is worth @times / @per of the base unit. Lists end with a NULL suffix. */
struct unit {
    const char *suffix;
    int64_t times;
    int64_t per;
};

struct quantity {
    const char *name;
    const char *advice;
    const struct unit *units;
};

static const struct quantity size = {
    "size",
    "k, m, g or t, such as 512m",
    (const struct unit[]){
        {"b", 1, 1},
        {"k", KIB, 1},
        {"kb", KIB, 1},
        {"m", MIB, 1},
        {"mb", MIB, 1},
        {"g", INT64_C(1) << 30, 1},
        {"gb", INT64_C(1) << 30, 1},
        {"t", INT64_C(1) << 40, 1},
        {"tb", INT64_C(1) << 40, 1},
        {"p", INT64_C(1) << 50, 1},
        {"pb", INT64_C(1) << 50, 1},
        {0},
    },
};

static const struct quantity duration = {
    "duration",
    "ms, s, min, h or d, such as 30s",
    (const struct unit[]){
        {"us", 1, 1000},
        {"ms", 1, 1},
        {"s", 1000, 1},
        {"m", 60 * 1000, 1},
        {"min", 60 * 1000, 1},
        {"h", 60 * 60 * 1000, 1},
        {"d", 24 * 60 * 60 * 1000, 1},
        {0},
    },
};

static const struct unit *find_unit(const struct unit *units, const char *suffix)
{
    for (; units->suffix; units++)
        if (g_ascii_strcasecmp(units->suffix, suffix) == 0)
            return units;
    return NULL;
}

static bool parse_quantity(const struct quantity *quantity, const char *text, int64_t bare_times,
                           int64_t *value, GError **error)
{
    g_autofree char *number = g_strstrip(g_strdup(text));
    char *suffix = number + strspn(number, G_CSET_DIGITS);
    const struct unit bare = {"", bare_times, 1};
    const struct unit *unit = *suffix ? find_unit(quantity->units, suffix) : &bare;
    if (suffix == number || !unit)
        return fail_with(error, "\"%s\" is not a %s: write a whole number followed by %s", text,
                         quantity->name, quantity->advice);
    *suffix = '\0';
    gint64 count;
    if (!g_ascii_string_to_signed(number, 10, 0, INT64_MAX / unit->times, &count, NULL))
        return fail_with(error, "\"%s\" is too large", text);
    *value = count * unit->times / unit->per;
    return true;
}

bool parse_integer(const char *text, int64_t least, int64_t most, int64_t *value, GError **error)
{
    g_autofree char *number = g_strstrip(g_strdup(text));
    gint64 parsed;
    if (!g_ascii_string_to_signed(number, 10, least, most, &parsed, NULL))
        return fail_with(error, "\"%s\" is not a whole number from %" PRId64 " to %" PRId64, text,
                         least, most);
    *value = parsed;
    return true;
}

bool parse_size(const char *text, int64_t bare_bytes, int64_t *bytes, GError **error)
{
    return parse_quantity(&size, text, bare_bytes, bytes, error);
}

bool parse_memory(const char *text, int64_t bare_bytes, int64_t *memory_mb, GError **error)
{
    int64_t bytes = 0;
    if (!parse_size(text, bare_bytes, &bytes, error))
        return false;
    if (bytes < MIB)
        return fail_with(error, "\"%s\" is %" PRId64 " bytes: write at least 1m, with its unit",
                         text, bytes);
    if (bytes / MIB > INT32_MAX)
        return fail_with(error, "\"%s\" is too large", text);
    *memory_mb = bytes / MIB;
    return true;
}

bool parse_duration(const char *text, int64_t bare_ms, int64_t *ms, GError **error)
{
    return parse_quantity(&duration, text, bare_ms, ms, error);
}

bool parse_boolean(const char *text, bool *value, GError **error)
{
    g_autofree char *word = g_strstrip(g_ascii_strdown(text, -1));
    *value = g_str_equal(word, "true");
    return *value || g_str_equal(word, "false") ||
           fail_with(error, "\"%s\" is neither true nor false", text);
}

bool parse_choice(const char *const *choices, const char *text, unsigned *choice, GError **error)
{
    for (unsigned i = 0; choices[i]; i++) {
        if (g_ascii_strcasecmp(choices[i], text) == 0) {
            *choice = i;
            return true;
        }
    }
    g_autofree char *supported = g_strjoinv(", ", (char **)choices);
    return fail_with(error, "\"%s\" is not supported: use one of %s", text, supported);
}

GStrv parse_options(const char *text, GError **error)
{
    /* GLib would take "#" for the start of a comment, so it is swapped for a byte that never occurs
     * in UTF-8, and swapped back afterwards. */
    g_autofree char *line = g_strdelimit(g_strdelimit(g_strdup(text), "\r", ' '), "#", '\xff');
    GStrv words = NULL;
    if (!line[strspn(line, " \t\n")])
        return g_new0(char *, 1);
    if (!g_shell_parse_argv(line, NULL, &words, NULL))
        fail_with(error, "a quote is not closed, or a backslash comes last");
    for (char **word = words; word && *word; word++)
        g_strdelimit(*word, "\xff", '#');
    return words;
}
