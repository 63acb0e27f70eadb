/* leader_watch.h - finds out, long before ZooKeeper does, that a master ahead in line has died.
 *
 * It holds a link to each of them. A closed link proves nothing, and nor does a refusal alone,
 * which a firewall can cause. The proof is an address that once answered with the master's
 * process id, and now refuses or answers with another. */
#pragma once

#include "cluster/master.h"

struct leader_watch;

struct leader_watch *leader_watch_new(struct master_effects *effects);
void leader_watch_free(struct leader_watch *leader_watch);

/* From now on watches these, an array of Fs__Candidate, and no others. */
void leader_watch_update(struct leader_watch *leader_watch, GPtrArray *ahead);

/* Returns false if the link is not one of the leader_watch's. */
bool leader_watch_on_link(struct leader_watch *leader_watch, int64_t now_ms,
                          const struct link_event *event);

void leader_watch_on_time(struct leader_watch *leader_watch, int64_t now_ms);
int64_t leader_watch_deadline_ms(const struct leader_watch *leader_watch);
