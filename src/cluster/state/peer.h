/* peer.h - the leader's link to a worker or an app, and how it gets one back.
 *
 * A peer without a link is UNKNOWN: it keeps what it holds, and gets nothing new. If it listens on
 * a port, we keep dialling that, because a refusal can show that it is gone long before its
 * timeout.
 *
 * But a live peer behind NAT or a firewall refuses dials too. So when a peer registers we probe its
 * address: we dial it, say Hello, and store whether the peer answers. A refusal counts only if it
 * did.
 *
 * A native peer comes back on a link that it opens itself. Spark's peers never look for a new
 * leader, so we send MasterChanged on the link that we have dialled, and they answer on that. */
#pragma once

#include "cluster/state/cluster.h"

enum peer_kind {
    PEER_WORKER,
    PEER_APP,
};

/* The first member of a worker and of an app. */
struct peer {
    enum peer_kind kind;
    struct cluster *cluster;
    const char *id;               /* its owner's */
    const Fs__Endpoint *endpoint; /* likewise */
    link_id link;                 /* on which it has registered or come back */
    link_id last_link;            /* the newest such link, which may have closed since */
    link_id dial;                 /* a link that we have opened to it */
    link_id probe;
    secret_id secret_id; /* the secret that it dials with; NO_SECRET until it has had a link */
    GList secret_node;   /* in the cluster's on_other_secret, unless its data is NULL */
    unsigned dials_made;
    unsigned failed_probes;
    bool live;     /* it counts in the cluster's live_peers */
    bool dialable; /* its address has answered as this peer */
    bool awaited;  /* by recovery */
    bool refuses;  /* our last dial */
    int64_t refuses_since_ms;

    /* Spark's peers only */
    bool master_changed_unanswered;
    uint64_t lists_requested; /* a stock worker lists its processes each time it hears who leads */
    struct timer resend;

    struct timer next_dial;
    struct call call;         /* once a dial is due */
    struct timer probe_timer; /* to give up the probe that is open, or else to make another */
    struct timer timeout;     /* see removal.h */
};

static inline bool endpoint_is_spark(const Fs__Endpoint *endpoint)
{
    return endpoint->spark_reference.len > 0;
}

static inline bool peer_is_spark(const struct peer *peer)
{
    return endpoint_is_spark(peer->endpoint);
}

/* After a failover, an event for each of thousands that return would push out all the others. */
static inline bool peer_return_is_news(const struct peer *peer)
{
    return peer->link == NO_LINK && !(peer->awaited && cluster_is_large(peer->cluster));
}

/* The peer that has @link as its link, its dial or its probe, or NULL. */
struct peer *peer_on_link(const struct cluster *cluster, link_id link);

/* A native peer's message can arrive late, on a link that the peer has since replaced, and would
 * undo what it has said on the new one. If @link is such a link, closes it and returns true. */
bool peer_close_stale_link(struct peer *peer, link_id link);

/* The peer has registered or come back on @link, which was opened with the secret of @id. Stops its
 * timeout and our dials, and probes its address if that has never answered. */
void peer_attach(struct peer *peer, link_id link, secret_id id);

/* To be called when the peer's secret, or our main one, has changed. */
void peer_check_secret(struct peer *peer);

/* The peer was found in the store. Has recovery wait for it, and dial it when its turn comes. */
void peer_await(struct peer *peer, enum call_list list);

/* Makes as many of the dials that are due as the step allows. */
void dial_peers(struct cluster *cluster);

void peer_on_dial_opened(struct peer *peer);

/* Another peer has answered our dial to @peer. We leave the link open for that other peer, and stop
 * dialling @peer, because each further dial would disturb the other. */
void peer_on_dial_answered_by_another(struct peer *peer);

/* Does nothing if a probe is open or planned. */
void peer_probe(struct peer *peer);

/* The probe has been answered, by the peer or by another process, or has closed unanswered. Until
 * the peer has answered one, it is probed again at growing intervals. */
void peer_on_probe_ended(struct peer *peer, bool answered_as_peer);

/* The probe has closed because we lacked a descriptor or a port for it. It is made again. */
void peer_on_probe_postponed(struct peer *peer);

/* Its link or its dial has closed, and we dial it again. */
void peer_on_closed(struct peer *peer, link_id link);

/* Its dial has closed because we lacked a descriptor or a port for it. The peer had no chance to
 * answer, so the time from that dial to the next does not count against its timeout. */
void peer_on_dial_postponed(struct peer *peer);

/* These two do nothing for a native peer, which finds the leader by itself. */
void peer_send_master_changed(struct peer *peer);
void peer_resend_master_changed_soon(struct peer *peer);

/* Closes the peer's link, if it has one. */
void peer_disconnect(struct peer *peer);

/* Forgets the peer's links and stops its timers. Its own link stays open, because messages for it
 * may still wait for a commit. */
void peer_release(struct peer *peer);
