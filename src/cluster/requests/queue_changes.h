/* queue_changes.h - says in words how a proposed queue file differs from the one in force. */
#pragma once

#include "cluster/scheduler/shares.h"

/* An array of sentences. @proposed holds the shares under the new file. */
GPtrArray *list_changes(const struct queues *applied, const struct shares *proposed);
