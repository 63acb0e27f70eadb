/* output.h - carries one of a process's two outputs from a pipe into its log, and rolls that.
 * A pipe, because a script that writes to /dev/stderr would truncate a file. What the disk has no
 * room for is dropped, so that the process never hangs on its output. */
#pragma once

#include "settings/settings.h"

struct output;

/* Appends to the log called @name. It and @settings must outlive the output. */
struct output *output_open(const char *folder, const char *name, const struct settings *settings,
                           GError **error);

/* Saves what is still in the pipe. Takes NULL. */
void output_close(struct output *output);

/* The process writes to one end. When the other is readable, output_pump() has work. */
int output_write_end(const struct output *output);
int output_read_end(const struct output *output);
void output_pump(struct output *output);

/* Adds text of our own. */
bool output_add(struct output *output, const char *text, GError **error);
