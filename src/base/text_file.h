/* text_file.h - reads a file that a person wrote in an editor. */
#pragma once

#include <glib.h>

/* Returns its text, without a byte order mark. A NUL in it is an error. Errors name @path. */
char *text_file_read(const char *path, GError **error);

/* The size of the UTF-8 byte order mark at the start of @text, or 0 if there is none. */
size_t byte_order_mark_size(const char *text, size_t size);
