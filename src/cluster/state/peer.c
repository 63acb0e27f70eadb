#include "cluster/state/peer.h"

enum {
    FIRST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 1000,
    /* How long a native peer gets to find a new leader, which spares us calls to thousands. */
    HEAD_START_MS = 50,
    /* Spreads a new leader's calls over several steps, and is faster than they can be made. */
    CALLS_PER_MS = 50,
    LAST_WORD_MS = 2000,
};

struct peer *peer_on_link(const struct cluster *cluster, link_id link)
{
    return g_hash_table_lookup(cluster->peers_by_link, &link);
}

/* These three take the address of the peer's link or call. */

static void remember(struct peer *peer, link_id *slot, link_id link)
{
    *slot = link;
    g_hash_table_replace(peer->cluster->peers_by_link, slot, peer);
}

static void forget(struct peer *peer, link_id *slot)
{
    index_remove(peer->cluster->peers_by_link, slot, peer);
    *slot = NO_LINK;
}

static void hang_up(struct peer *peer, link_id *slot)
{
    if (*slot == NO_LINK)
        return;
    traffic_close(&peer->cluster->effects->traffic, *slot);
    g_array_append_val(peer->cluster->dropped_links, *slot);
    forget(peer, slot);
}

static void call(void *owner)
{
    struct peer *peer = owner;
    const Fs__Endpoint *endpoint = peer->endpoint;
    GBytes *reference = NULL;
    if (peer_is_spark(peer))
        reference = g_bytes_new(endpoint->spark_reference.data, endpoint->spark_reference.len);
    remember(peer, &peer->call,
             traffic_dial(&peer->cluster->effects->traffic, endpoint->host,
                          (uint16_t)endpoint->port, reference));
    peer->calls_made++;
}

static void call_in(struct peer *peer, int64_t delay_ms)
{
    if (peer->endpoint->port != 0)
        cluster_after(peer->cluster, delay_ms, &peer->next_call, call, peer);
}

static void call_again(struct peer *peer)
{
    call_in(peer, backoff_ms(peer->calls_made, FIRST_PAUSE_MS, LONGEST_PAUSE_MS));
}

static void stop_waiting(struct peer *peer)
{
    timer_cancel(&peer->next_call);
    timer_cancel(&peer->patience);
    peer->calls_made = 0;
    if (peer->awaited)
        peer->cluster->awaited_peers--;
    peer->awaited = false;
}

static void say_that_we_lead(void *owner)
{
    struct peer *peer = owner;
    const struct master_identity *us = peer->cluster->identity;
    link_id link = peer->link != NO_LINK ? peer->link : peer->call;
    peer->announcements += link != NO_LINK;
    send_after_commit(
        peer->cluster, link,
        PB(MasterChanged, .url = (char *)us->url, .web_ui_url = (char *)us->web_ui_url));
}

void peer_remind_soon(struct peer *peer)
{
    cluster_after(peer->cluster, LAST_WORD_MS, &peer->last_word, say_that_we_lead, peer);
}

bool peer_turn_away(struct peer *peer, link_id link)
{
    if (peer_is_spark(peer) || link >= peer->last_link)
        return false;
    hang_up(peer, &link);
    return true;
}

void peer_attach(struct peer *peer, link_id link)
{
    stop_waiting(peer);
    /* An earlier leader's message may have lain unread beside ours, and be read after it. */
    if (peer->reminded)
        peer_remind_soon(peer);
    peer->reminded = false;
    peer->last_link = link;
    if (peer->link == link)
        return;
    if (peer_is_spark(peer)) {
        /* It may yet turn to its other link: it answers on whichever it heard from last. */
        forget(peer, &peer->link);
        forget(peer, &peer->call);
    } else {
        hang_up(peer, &peer->link);
        hang_up(peer, &peer->call);
    }
    remember(peer, &peer->link, link);
}

static void lose_patience(void *owner)
{
    struct peer *peer = owner;
    peer->class->on_gone(peer, "it was not heard from in time");
}

void peer_be_patient(struct peer *peer, int64_t timeout_ms)
{
    cluster_after(peer->cluster, timeout_ms, &peer->patience, lose_patience, peer);
}

void peer_await(struct peer *peer)
{
    peer->awaited = true;
    peer->cluster->awaited_peers++;
    peer_be_patient(peer, peer->cluster->settings->recovery_timeout_ms);
    call_in(peer, peer->cluster->awaited_peers / CALLS_PER_MS +
                      (peer_is_spark(peer) ? 0 : HEAD_START_MS));
}

void peer_remind(struct peer *peer)
{
    if (!peer_is_spark(peer))
        return;
    peer->reminded = true;
    say_that_we_lead(peer);
}

void peer_on_call_answered(struct peer *peer)
{
    if (peer_is_spark(peer)) {
        peer_remind(peer);
        return;
    }
    hang_up(peer, &peer->call);
    call_again(peer);
}

void peer_on_closed(struct peer *peer, link_id link, bool refused)
{
    if (link == peer->call) {
        forget(peer, &peer->call);
        if (refused)
            peer->class->on_gone(peer, "it no longer listens");
        else
            call_again(peer);
        return;
    }
    forget(peer, &peer->link);
    if (!timer_is_set(&peer->patience))
        peer_be_patient(peer, peer->cluster->settings->worker_timeout_ms);
    call_in(peer, 0);
    peer->class->on_link_lost(peer);
}

void peer_disconnect(struct peer *peer)
{
    hang_up(peer, &peer->link);
}

void peer_release(struct peer *peer)
{
    stop_waiting(peer);
    timer_cancel(&peer->last_word);
    /* Whoever has the peer's address now may follow the call that we are about to hang up. */
    if (peer->reminded && peer->call != NO_LINK)
        cluster_remind_later(peer->cluster);
    forget(peer, &peer->link);
    hang_up(peer, &peer->call);
}
