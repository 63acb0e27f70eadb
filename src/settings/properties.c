#include "settings/properties.h"

#include <string.h>

#include "base/error.h"
#include "base/text_file.h"

#define BLANKS " \t\f"

struct reader {
    const char *at;
    unsigned line; /* the last one taken */
};

static void property_free(void *data)
{
    struct property *property = data;
    g_free(property->key);
    g_free(property->value);
    g_free(property);
}

/* Returns the next line without the blanks around it. */
static char *take_line(struct reader *reader)
{
    size_t length = strcspn(reader->at, "\r\n");
    char *line = g_strstrip(g_strndup(reader->at, length));
    reader->at += length;
    reader->at += *reader->at == '\r';
    reader->at += *reader->at == '\n';
    reader->line++;
    return line;
}

static bool is_continued(const GString *entry)
{
    size_t backslashes = 0;
    while (backslashes < entry->len && entry->str[entry->len - 1 - backslashes] == '\\')
        backslashes++;
    return backslashes % 2 == 1;
}

static char *join_continuations(struct reader *reader, const char *first_line)
{
    GString *entry = g_string_new(first_line);
    while (is_continued(entry)) {
        g_autofree char *line = take_line(reader);
        g_string_truncate(entry, entry->len - 1);
        g_string_append(entry, line);
    }
    return g_string_free(entry, FALSE);
}

/* Reads a run of \uXXXX as one, since a character may take two of them. */
static bool take_unicode_escapes(const char **at, GString *text, GError **error)
{
    g_autoptr(GArray) units = g_array_new(FALSE, FALSE, sizeof(gunichar2));
    for (; g_str_has_prefix(*at, "\\u"); *at += strlen("\\uXXXX")) {
        g_autofree char *digits = g_strndup(*at + 2, 4);
        gunichar2 unit = (gunichar2)g_ascii_strtoull(digits, NULL, 16);
        if (strspn(digits, G_CSET_DIGITS "abcdefABCDEF") != 4 || unit == 0)
            return fail_with(error, "\\u needs four hex digits, not all 0; write a backslash as "
                                    "\\\\");
        g_array_append_val(units, unit);
    }
    glong length = 0;
    g_autofree char *decoded =
        g_utf16_to_utf8((void *)units->data, units->len, NULL, &length, NULL);
    if (!decoded)
        return fail_with(error, "a \\u escape is half of a surrogate pair");
    g_string_append_len(text, decoded, length);
    return true;
}

static char escaped_character(char letter)
{
    static const char letters[] = "tnrf";
    const char *found = strchr(letters, letter);
    if (!found)
        return letter;
    return "\t\n\r\f"[found - letters];
}

/* Reads up to the first unescaped one of @stops. No entry ends in a lone backslash. */
static char *take_text(const char **at, const char *stops, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    while (**at && !strchr(stops, **at)) {
        if (g_str_has_prefix(*at, "\\u")) {
            if (!take_unicode_escapes(at, text, error))
                return NULL;
        } else if (**at == '\\') {
            g_string_append_c(text, escaped_character((*at)[1]));
            *at += 2;
        } else {
            g_string_append_c(text, *(*at)++);
        }
    }
    return g_string_free(g_steal_pointer(&text), FALSE);
}

static bool split_entry(const char *at, struct property *property, GError **error)
{
    if (!g_utf8_validate(at, -1, NULL))
        return fail_with(error, "this line is not UTF-8: save the file as UTF-8");
    property->key = take_text(&at, "=:" BLANKS, error);
    if (!property->key)
        return false;
    at += strspn(at, BLANKS);
    at += *at == '=' || *at == ':';
    property->value = take_text(&at, "", error);
    if (!property->value)
        return false;
    g_strstrip(property->value);
    return true;
}

GPtrArray *properties_parse(const char *file_name, const char *text, GError **error)
{
    struct reader reader = {.at = text};
    g_autoptr(GPtrArray) properties = g_ptr_array_new_with_free_func(property_free);
    while (*reader.at) {
        g_autofree char *line = take_line(&reader);
        if (!*line || *line == '#' || *line == '!')
            continue;
        struct property *property = g_new0(struct property, 1);
        property->line = reader.line;
        g_ptr_array_add(properties, property);
        g_autofree char *entry = join_continuations(&reader, line);
        if (!split_entry(entry, property, error)) {
            g_prefix_error(error, "%s:%u: ", file_name, property->line);
            return NULL;
        }
    }
    return g_steal_pointer(&properties);
}

GPtrArray *properties_read(const char *path, GError **error)
{
    g_autofree char *text = text_file_read(path, error);
    return text ? properties_parse(path, text, error) : NULL;
}
