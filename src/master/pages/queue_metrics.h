/* queue_metrics.h - the part of /metrics that is about queues. */
#pragma once

#include "proto/codec.h"

/* Appends the metric number @index, with a sample for each queue. Returns whether more follow. */
bool write_queue_metric(GString *page, const Fs__QueuesResponse *queues, size_t index);
