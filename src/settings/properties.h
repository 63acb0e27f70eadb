/* properties.h - reads a Java properties file, such as spark-defaults.conf.
 * Beyond Java, it skips a byte order mark and blanks after a continuing backslash. */
#pragma once

#include <glib.h>

struct property {
    char *key;
    char *value;   /* trimmed */
    unsigned line; /* where it starts, counted from 1 */
};

/* Both return an array of struct property in the file's order, repeats included.
 * Errors name the file. */
GPtrArray *properties_parse(const char *file_name, const char *text, GError **error);
GPtrArray *properties_read(const char *path, GError **error);
