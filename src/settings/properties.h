/* properties.h - reads a Java properties file, such as spark-defaults.conf.
 * Unlike Java, it skips a byte order mark, and blanks after a backslash that continues a line.
 *
 * Daemons and jobs share one file, so an entry that cannot be decoded does not fail the file. It is
 * marked, and whoever uses that key reports the problem. */
#pragma once

#include <glib.h>

struct property {
    char *key;           /* up to the first character that cannot be decoded */
    char *value;         /* trimmed; U+FFFD if there is a problem, so never empty or "false" */
    const char *problem; /* why the key or the value cannot be decoded, or NULL; static */
    unsigned line;       /* where it starts, counted from 1 */
};

/* Both return an array of struct property in the file's order, repeats included. Text in UTF-16 or
 * UTF-32 is an error, because none of its keys would be recognized. Errors name the file. */
GPtrArray *properties_parse(const char *file_name, const char *text, size_t size, GError **error);
GPtrArray *properties_read(const char *path, GError **error);
