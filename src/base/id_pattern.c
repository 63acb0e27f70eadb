#include "base/id_pattern.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum {
    MAX_ID_SIZE = 320,
    MAX_DIGITS = 20,
};

#define ID_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-:[]%"

bool id_check(const char *id, GError **error)
{
    size_t length = strlen(id);
    return (g_ascii_isalnum(*id) && length <= MAX_ID_SIZE && strspn(id, ID_CHARACTERS) == length) ||
           fail_with(error,
                     "an id must start with a letter or a digit, hold only those and ._-:[]%%, and "
                     "be at most %d bytes long",
                     MAX_ID_SIZE);
}

char *id_pattern_format(const char *pattern, const char *const *words, uint64_t number)
{
    g_autoptr(GString) id = g_string_new(NULL);
    bool numbered = false;
    for (char *at = (char *)pattern; *at; at++) {
        if (*at != '%') {
            g_string_append_c(id, *at);
        } else if (*++at == 's' && *words) {
            g_string_append(id, *words++);
        } else {
            unsigned long digits = *at == '0' ? strtoul(at, &at, 10) : 0;
            if (*at != 'd' || *words || numbered || digits > MAX_DIGITS)
                return NULL;
            g_string_append_printf(id, "%0*" PRIu64, (int)digits, number);
            numbered = true;
        }
    }
    return numbered ? g_string_free(g_steal_pointer(&id), FALSE) : NULL;
}

static char *normalize(const char *text, const char *const *words, const char *parts,
                       GError **error)
{
    g_autofree char *longest = id_pattern_format(text, words, UINT64_MAX);
    if (!longest)
        fail_with(error, "\"%s\" must hold %s, and no other %%", text, parts);
    return longest && id_check(longest, error) ? g_strdup(text) : NULL;
}

char *normalize_id_pattern(const char *text, GError **error)
{
    return normalize(text, (const char *[]){"20000101000000", NULL}, "%s and then %d", error);
}

char *normalize_worker_id_pattern(const char *text, GError **error)
{
    return normalize(text, (const char *[]){"20000101000000", "host", NULL}, "%s, %s and then %d",
                     error);
}
