/* kernel_file.h - reads and writes the small text files of /proc and of cgroups. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Empty if the file cannot be read, as when its process has ended. The caller owns the result. */
char *kernel_file_read(const char *folder, const char *name);

/* Sets errno if it fails. */
bool kernel_file_write(const char *folder, const char *name, const char *text);

/* The number on the line of @text that starts with @label, or @otherwise if there is none. */
int64_t labelled_number(const char *text, const char *label, int64_t otherwise);
