/* ballot.h - an election among the masters of one host, by file locks, which end with their holder.
 *
 * Whoever holds the lock on `leader` leads. Each master also locks a file of its own in
 * `election/`, named as in line.h, which only shows the others that it is there. */
#pragma once

#include "ha/common/candidates.h"

struct lock_election;

/* Touches no file yet. */
struct lock_election *lock_election_new(const char *folder, const Fs__Candidate *self);
void lock_election_free(struct lock_election *election);

/* Joins the back of the line, and makes the folder, which only its owner may enter. If we stand
 * already, this fails once a file that we have locked is gone, since its lock then stops nobody. */
bool lock_election_join(struct lock_election *election, GError **error);

/* Takes the lead, and the front of the line, if nobody has it. It is no failure if somebody has. */
bool lock_election_try_to_lead(struct lock_election *election, bool *won, GError **error);

/* Leaves the line, and the lead if we have it. */
void lock_election_leave(struct lock_election *election);

/* Looks who stands. Returns NULL if that has not changed. Otherwise the line is borrowed, and
 * @newcomer is as for line_update(). */
const struct candidates *lock_election_poll(struct lock_election *election, bool *master_joined);
