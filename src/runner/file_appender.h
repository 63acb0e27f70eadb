/* file_appender.h - carries one of a process's two outputs from a pipe into its log, and rolls
 * that. A pipe, because a script that writes to /dev/stderr would truncate a file. What the disk
 * has no room for is dropped, so that the process never hangs on its output. */
#pragma once

#include "settings/settings.h"

struct file_appender;

/* Appends to the log called @name. It and @settings must outlive the output. */
struct file_appender *file_appender_open(const char *folder, const char *name,
                                         const struct settings *settings, GError **error);

/* Saves what is still in the pipe. Takes NULL. */
void file_appender_close(struct file_appender *appender);

/* The process writes to one end. When the other is readable, file_appender_pump() has work. */
int file_appender_write_end(const struct file_appender *appender);
int file_appender_read_end(const struct file_appender *appender);
void file_appender_pump(struct file_appender *appender);

/* Adds text of our own. */
bool file_appender_add(struct file_appender *appender, const char *text, GError **error);
