/* output_queue.h - writes to stdout and stderr in order, without blocking the loop.
 * An app must go on answering its leaders while a pager holds up its output. */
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

/* Like print_note(), in its turn and on a line of its own. */
void output_queue_note(struct output_queue *output, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool output_queue_is_empty(const struct output_queue *output);

/* STATUS_OK until a write fails, after which all is dropped. Then it is the exit status for that
 * failure, and sets @error, which may be NULL, unless the cause is a closed pipe. */
int output_queue_status(const struct output_queue *output, GError **error);
