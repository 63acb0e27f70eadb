/* peer.h - whether a worker or an app is there.
 *
 * A peer without a link is UNKNOWN: it keeps what it holds, and gets nothing new. If it listens,
 * we call it until it returns, and a refusal means that it is gone. Otherwise only its patience
 * running out does. A native peer returns by a link of its own. A Spark peer never dials twice,
 * so it is told MasterChanged on our call, and returns by that. */
#pragma once

#include "cluster/state/cluster.h"

struct peer;

struct peer_class {
    void (*on_link_lost)(struct peer *peer);
    void (*on_gone)(struct peer *peer, const char *why); /* must peer_release() it */
};

/* The first member of a worker and of an app. */
struct peer {
    const struct peer_class *class;
    struct cluster *cluster;
    const Fs__Endpoint *endpoint; /* the owner's */
    link_id link;
    link_id call;
    link_id last_link; /* which may have closed since */
    unsigned calls_made;
    uint64_t announcements; /* how often a Spark peer has been told who leads */
    bool awaited;           /* by recovery */
    bool reminded;          /* a Spark peer was told that we lead, and has yet to answer */
    struct timer last_word;
    struct timer next_call;
    struct timer patience;
};

static inline bool endpoint_is_spark(const Fs__Endpoint *endpoint)
{
    return endpoint->spark_reference.len > 0;
}

static inline bool peer_is_spark(const struct peer *peer)
{
    return endpoint_is_spark(peer->endpoint);
}

/* The peer that has @link as its link or its call, or NULL. */
struct peer *peer_on_link(const struct cluster *cluster, link_id link);

/* What a native peer said on an older link, or a dead process at its address did, can still arrive,
 * and must not undo what has been said since. Closes @link and returns true if it is such a one. */
bool peer_turn_away(struct peer *peer, link_id link);

/* The peer is there, on @link. Stops its patience. */
void peer_attach(struct peer *peer, link_id link);

/* The peer was found in the store, and recovery waits for it. */
void peer_await(struct peer *peer);

/* Declares the peer gone after @timeout_ms, unless this is called again or it attaches. */
void peer_be_patient(struct peer *peer, int64_t timeout_ms);

void peer_on_call_answered(struct peer *peer);
void peer_on_closed(struct peer *peer, link_id link, bool refused);

/* Tells a Spark peer again that we lead. */
void peer_remind(struct peer *peer);
void peer_remind_soon(struct peer *peer);

/* Closes the peer's link, if it has one. */
void peer_disconnect(struct peer *peer);

/* Stops looking after the peer. Its link stays open for what it has yet to be told. */
void peer_release(struct peer *peer);
