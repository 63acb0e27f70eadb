/* load.h - fills empty books from the store, a few records at a time.
 *
 * Everything starts UNKNOWN, holding what the store says that it holds. A record that cannot be
 * read is reported and never touched, and the processes that it may account for are left running.
 * Until the books are whole they must hear from no peer, and their clock must stand. */
#pragma once

#include "cluster/state/cluster.h"

struct load;

/* Keeps a reference to @records. */
struct load *load_new(struct cluster *cluster, GPtrArray *records);
void load_free(struct load *self);

/* Deals with up to @stride records, and returns whether the books are whole. */
bool load_advance(struct load *self, unsigned stride);
