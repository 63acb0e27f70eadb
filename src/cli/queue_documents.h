/* queue_documents.h - the queues and their usage as JSON, under the rules of documents.h. */
#pragma once

#include "cli/terminal.h"
#include "proto/codec.h"

json_t *queues_document(const Fs__QueuesResponse *response);

/* What a file changes, from the reply to its dry run. */
json_t *changes_document(const Fs__QueuesResponse *response, bool applied);

/* Sums the rows that differ only in what is not asked for. The most core-hours come first. */
json_t *usage_document(const Fs__UsageResponse *response, bool by_queue, bool by_user);
