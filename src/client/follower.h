/* follower.h - finds the leader and follows it, with no I/O and no clock.
 *
 * It keeps a link to every master and never gives up on one, so a winner has only to speak.
 * Within one store it obeys only the highest epoch that it has seen. A leader of another store is
 * followed only while there is no other. */
#pragma once

#include "base/traffic.h"
#include "proto/codec.h"

/* Between a master's address and the reason why there can be no link with it. */
#define REJECTION_PREFIX "cannot be used: "
#define UNRESOLVED "has a name that does not resolve"

struct follower;

/* Whether this is the Answer by which a master that has a secret turns away a peer without. */
bool message_is_refusal(const Fs__Message *message);

/* @masters is an array of struct address. It and @traffic must outlive the follower. */
struct follower *follower_new(GPtrArray *masters, struct traffic *traffic);
void follower_free(struct follower *follower);

/* Returns what the leader said, for the caller to own, or NULL. A MasterChanged comes once for each
 * new leader or new link to it, and whatever was sent before it may have been lost. */
Fs__Message *follower_on_link(struct follower *follower, int64_t now_ms,
                              const struct link_event *event);

void follower_on_time(struct follower *follower, int64_t now_ms);
int64_t follower_deadline_ms(const struct follower *follower);

/* The current leader's MasterChanged, or NULL if we have no leader. */
const Fs__Message *follower_leader(const struct follower *follower);

/* Whether every master keeps turning us away, as they do if our secret is not theirs. */
bool follower_is_rejected_by_all(const struct follower *follower);

/* A few words on why we have no leader. A master that refuses us may well be the leader. */
const char *follower_summarize_outage(const struct follower *follower);

/* Sends to the leader, if we have one. */
void follower_send(struct follower *follower, const void *body, uint64_t request_id);

/* The same for a Message that is packed already. @message is borrowed. */
void follower_send_packed(struct follower *follower, GBytes *message);

/* What became of each master, for a message to the user. */
char *follower_describe(const struct follower *follower);
