#include "settings/properties.h"

#include <string.h>

#include "base/error.h"
#include "base/text_file.h"

#define BLANKS " \t\f"
#define NOT_UTF8 "this line is not text in UTF-8: save the file as UTF-8"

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

/* Decodes a run of \uXXXX together, since a character may take two of them. Returns the problem
 * with them, or NULL. */
static const char *take_unicode_escapes(const char **at, GString *text)
{
    g_autoptr(GArray) units = g_array_new(FALSE, FALSE, sizeof(gunichar2));
    for (; g_str_has_prefix(*at, "\\u"); *at += strlen("\\uXXXX")) {
        g_autofree char *digits = g_strndup(*at + 2, 4);
        gunichar2 unit = (gunichar2)g_ascii_strtoull(digits, NULL, 16);
        if (strspn(digits, G_CSET_DIGITS "abcdefABCDEF") != 4 || unit == 0)
            return "\\u needs four hex digits, not all 0; write a backslash as \\\\";
        g_array_append_val(units, unit);
    }
    glong length = 0;
    g_autofree char *decoded =
        g_utf16_to_utf8((void *)units->data, units->len, NULL, &length, NULL);
    if (!decoded)
        return "a \\u escape is half of a surrogate pair";
    g_string_append_len(text, decoded, length);
    return NULL;
}

static char escaped_character(char letter)
{
    static const char letters[] = "tnrf";
    const char *found = strchr(letters, letter);
    if (!found)
        return letter;
    return "\t\n\r\f"[found - letters];
}

/* Decodes up to the first unescaped one of @stops. If it meets something that cannot be decoded, it
 * sets @problem and returns what came before. The entry must not end in a lone backslash. */
static char *take_text(const char **at, const char *stops, const char **problem)
{
    GString *text = g_string_new(NULL);
    while (**at && !strchr(stops, **at) && !*problem) {
        if (g_str_has_prefix(*at, "\\u")) {
            *problem = take_unicode_escapes(at, text);
        } else if (**at == '\\') {
            g_string_append_c(text, escaped_character((*at)[1]));
            *at += 2;
        } else {
            g_string_append_c(text, *(*at)++);
        }
    }
    const char *valid_end;
    if (!g_utf8_validate(text->str, -1, &valid_end))
        *problem = NOT_UTF8;
    return g_string_free(g_string_truncate(text, valid_end - text->str), FALSE);
}

static void split_entry(const char *at, struct property *property)
{
    property->key = take_text(&at, "=:" BLANKS, &property->problem);
    at += strspn(at, BLANKS);
    at += *at == '=' || *at == ':';
    g_autofree char *value = take_text(&at, "", &property->problem);
    property->value = g_strdup(property->problem ? "\uFFFD" : g_strstrip(value));
}

/* A NUL would end the string early, so each becomes a byte that is never valid in UTF-8. */
static char *copy_without_nuls(const char *text, size_t size)
{
    char *copy = g_malloc0(size + 1);
    for (size_t i = 0; i < size; i++)
        copy[i] = (char)(text[i] ? text[i] : '\xff');
    return copy;
}

GPtrArray *properties_parse(const char *file_name, const char *text, size_t size, GError **error)
{
    g_autofree char *copy = copy_without_nuls(text, size);
    struct reader reader = {.at = copy + byte_order_mark_size(text, size)};
    g_autoptr(GPtrArray) properties = g_ptr_array_new_with_free_func(property_free);
    while (*reader.at) {
        const char *start = reader.at;
        g_autofree char *line = take_line(&reader);
        if (!*line || *line == '#' || *line == '!')
            continue;
        /* In UTF-16 and UTF-32, each line has a NUL among its first four bytes. */
        if (memchr(text + (start - copy), '\0', MIN(reader.at - start, 4))) {
            fail_with(error, "%s:%u: it holds NUL bytes, as UTF-16 does: save it as UTF-8",
                      file_name, reader.line);
            return NULL;
        }
        struct property *property = g_new0(struct property, 1);
        property->line = reader.line;
        g_ptr_array_add(properties, property);
        g_autofree char *entry = join_continuations(&reader, line);
        split_entry(entry, property);
    }
    return g_steal_pointer(&properties);
}

GPtrArray *properties_read(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    size_t size = 0;
    if (!g_file_get_contents(path, &text, &size, error))
        return NULL;
    return properties_parse(path, text, size, error);
}
