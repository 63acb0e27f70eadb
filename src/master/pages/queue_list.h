/* queue_list.h - the queues for the web page, each with its use and its fair share over the last 15
 * minutes.
 *
 * Samples are taken while this master leads and has a queue file, even if no page is open, and
 * are not stored. The rows are cached as row_cache.h describes. */
#pragma once

#include "master/pages/listing.h"

struct queue_list;

struct queue_list *queue_list_new(struct loop *loop, const struct master_site *site);
void queue_list_free(struct queue_list *list);

/* A page of the queues, with the file's own settings. Each row has a few samples, enough for a
 * small chart. The queue @chosen, if there is one, is added with all of its samples. Returns a new
 * reference. */
json_t *queue_list_json(struct queue_list *list, const struct query *query, const char *chosen);
