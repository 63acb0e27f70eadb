/* output_queue.h - writes to stdout and stderr in order, without blocking the loop. If `run`
 * blocked while a pager holds up its output, it could not answer a new leader, and its app would be
 * ended. */
#pragma once

#include <stdbool.h>

#include "loop/loop.h"

struct output_queue;

struct output_queue *output_queue_new(struct loop *loop);

/* Drops what has not been written. */
void output_queue_free(struct output_queue *output);
typedef struct output_queue OutputQueue;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OutputQueue, output_queue_free)

/* Takes over @bytes. */
void output_queue_write(struct output_queue *output, int fd, GBytes *bytes);

/* Like print_note(), but queued behind earlier output, and always on a line of its own. */
void output_queue_note(struct output_queue *output, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool output_queue_is_empty(const struct output_queue *output);

/* STATUS_OK until a write fails, after which all output is dropped. From then on it returns the
 * exit status for that failure. It also sets @error, unless the reader merely closed the pipe. */
int output_queue_status(const struct output_queue *output, GError **error);
