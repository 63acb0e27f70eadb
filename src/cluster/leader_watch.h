/* leader_watch.h - a standby finds out that a master has died long before ZooKeeper's session
 * timeout, and has the store evict it from the election.
 *
 * It holds a link to each master that is ahead of it in the election. A closed link proves nothing.
 * Nor does a refused dial alone, which a firewall can cause. The proof of death is an address that
 * once answered with the master's process id, and now refuses or answers with another id. */
#pragma once

#include "cluster/state/effects.h"
#include "proto/store.h"

struct leader_watch;

struct leader_watch *leader_watch_new(struct master_effects *effects);
void leader_watch_free(struct leader_watch *watch);

/* From now on watches these, an array of Fs__Candidate, and no others. */
void leader_watch_update(struct leader_watch *watch, GPtrArray *ahead);

/* Returns false if the link is not one of the leader_watch's. */
bool leader_watch_on_link(struct leader_watch *watch, int64_t now_ms,
                          const struct link_event *event);

void leader_watch_on_time(struct leader_watch *watch, int64_t now_ms);
int64_t leader_watch_deadline_ms(const struct leader_watch *watch);
