/* queue_file.h - reads and checks the text that `firesteel queues apply` sends. docs/queues.md
 * gives its keys. */
#pragma once

#include "proto/codec.h"

/* The error lists the mistakes, one on each line, and each begins with @file_name and its line's
 * number. The caller owns the result. */
Fs__QueueFile *queue_file_parse(const char *file_name, const ProtobufCBinaryData *text,
                                GError **error);

/* Whether a tree of queues can be built from @file, and it is small enough to store. */
bool queue_file_check(const Fs__QueueFile *file, GError **error);
