/* lock_election.h - elects a leader among the masters of one host. It uses file locks, which the
 * kernel releases when their holder dies.
 *
 * The master that holds the lock on the file `leader` leads. Each master also locks a file of its
 * own in `election/`, named as in candidates.h. Those files only tell the masters of each other. */
#pragma once

#include "ha/common/candidates.h"

struct lock_election;

/* No file is created before lock_election_join(). */
struct lock_election *lock_election_new(const char *folder, const Fs__Candidate *self);
void lock_election_free(struct lock_election *election);

/* Creates our file in `election/`, and any missing folders with mode 0700. If we have joined
 * already, checks that our locked files are still there: a lock on a deleted file stops nobody. */
bool lock_election_join(struct lock_election *election, GError **error);

/* Tries to lock `leader`, and sets @won. The winner's sequence number becomes 0, so that it is
 * listed first. Returns false only on an I/O error. */
bool lock_election_try_to_lead(struct lock_election *election, bool *won, GError **error);

/* Removes our file, and releases our locks. */
void lock_election_leave(struct lock_election *election);

/* Lists the candidates, and removes the files of dead ones. Returns NULL if nothing has changed.
 * Otherwise the result is borrowed, and @master_joined is what candidates_update() returned. */
const struct candidates *lock_election_poll(struct lock_election *election, bool *master_joined);
