#include "cluster/state/peer.h"

#include "cluster/state/commit.h"
#include "cluster/state/events.h"

enum {
    FIRST_BACKOFF_MS = 10,
    LONGEST_BACKOFF_MS = 1000,

    /* Native peers that live come back by themselves, and need no dial. They get this long, and
     * one millisecond more for every few peers that the leader has to serve. */
    NATIVE_DIAL_DELAY_MS = 50,
    RETURNS_PER_MS = 5,

    RESEND_SOON_MS = 2000,

    /* A probe costs a third as much as a registration, and a commit. So only a few each second are
     * made at once. The others wait for the burst to pass, and then go in batches, at one for each
     * millisecond. */
    PROMPT_PROBES_PER_S = 25,
    PROBE_DELAY_MS = 2000,
    PROBES_PER_BATCH = 100,
    PROBE_TIMEOUT_MS = 30 * 1000,
    FIRST_PROBE_PAUSE_MS = 5000,
    LONGEST_PROBE_PAUSE_MS = 60 * 60 * 1000,
};

struct peer *peer_on_link(const struct cluster *cluster, link_id link)
{
    return g_hash_table_lookup(cluster->peers_by_link, &link);
}

/* In these three, @slot points to the peer's link, its dial or its probe. */
static void remember_link(struct peer *peer, link_id *slot, link_id link)
{
    *slot = link;
    g_hash_table_replace(peer->cluster->peers_by_link, slot, peer);
}

static void forget_link(struct peer *peer, link_id *slot)
{
    index_remove(peer->cluster->peers_by_link, slot, peer);
    *slot = NO_LINK;
}

static void close_link(struct peer *peer, link_id *slot)
{
    if (*slot == NO_LINK)
        return;
    traffic_close(&peer->cluster->effects->traffic, *slot);
    g_array_append_val(peer->cluster->closed_links, *slot);
    forget_link(peer, slot);
}

/* A peer that has not found this leader yet may have any of our secrets, and so counts. */
void peer_check_secret(struct peer *peer)
{
    const struct keyring *keyring = &peer->cluster->settings->keyring;
    bool other = peer->live && (peer->secret_id == NO_SECRET ? keyring->count > 1
                                                             : peer->secret_id != keyring->ids[0]);
    if (other == (peer->secret_node.data != NULL))
        return;
    GQueue *list = &peer->cluster->on_other_secret;
    peer->secret_node.data = other ? peer : NULL;
    if (!other)
        g_queue_unlink(list, &peer->secret_node);
    else if (peer->kind == PEER_APP)
        g_queue_push_head_link(list, &peer->secret_node);
    else
        g_queue_push_tail_link(list, &peer->secret_node);
}

static void set_live(struct peer *peer, bool live)
{
    peer->cluster->live_peers += live - peer->live;
    peer->live = live;
    peer_check_secret(peer);
}

/* ---- MasterChanged ---- */

static void send_master_changed(void *owner)
{
    struct peer *peer = owner;
    const struct master_identity *us = peer->cluster->identity;
    const char *front_url = settings_front_url(peer->cluster->settings, us->web_ui_url);
    link_id link = peer->link != NO_LINK ? peer->link : peer->dial;
    peer->lists_requested += link != NO_LINK;
    send_after_commit(peer->cluster, link,
                      PB(MasterChanged, .url = (char *)us->url, .web_ui_url = (char *)front_url));
}

void peer_send_master_changed(struct peer *peer)
{
    if (!peer_is_spark(peer))
        return;
    peer->master_changed_unanswered = true;
    send_master_changed(peer);
}

void peer_resend_master_changed_soon(struct peer *peer)
{
    if (peer_is_spark(peer))
        cluster_after(peer->cluster, RESEND_SOON_MS, &peer->resend, send_master_changed, peer);
}

/* ---- Dialling ---- */

/* A Spark peer knows one secret. A new leader does not know which, and tries each in turn. */
static secret_id secret_to_dial_with(const struct peer *peer)
{
    const struct keyring *keyring = &peer->cluster->settings->keyring;
    if (keyring->count == 0 || keyring_find(keyring, peer->secret_id))
        return peer->secret_id;
    return keyring->ids[peer->dials_made % keyring->count];
}

static void open_link(struct peer *peer, link_id *slot)
{
    const Fs__Endpoint *endpoint = peer->endpoint;
    GBytes *reference = NULL;
    if (peer_is_spark(peer))
        reference = g_bytes_new(endpoint->spark_reference.data, endpoint->spark_reference.len);
    remember_link(peer, slot,
                  traffic_dial(&peer->cluster->effects->traffic, endpoint->host,
                               (uint16_t)endpoint->port, reference));
    if (peer_is_spark(peer))
        traffic_set_secret(&peer->cluster->effects->traffic, secret_to_dial_with(peer));
}

/* A first dial may show that the peer is gone, so it does not wait behind the repeated ones. */
static void on_dial_due(void *owner)
{
    struct peer *peer = owner;
    calls_add(&peer->cluster->dials, CALL_LATER, peer->dials_made == 0, &peer->call, peer);
}

static void dial_after(struct peer *peer, int64_t delay_ms)
{
    if (peer->endpoint->port != 0)
        cluster_after(peer->cluster, delay_ms, &peer->next_dial, on_dial_due, peer);
}

static void dial_again(struct peer *peer)
{
    dial_after(peer, backoff_ms(peer->dials_made, FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS));
}

void peer_await(struct peer *peer, enum call_list list)
{
    struct cluster *cluster = peer->cluster;
    set_live(peer, true);
    peer->awaited = true;
    cluster->awaited_peers++;
    if (peer_is_spark(peer))
        calls_add(&cluster->dials, list, false, &peer->call, peer);
    else
        dial_after(peer, NATIVE_DIAL_DELAY_MS +
                             (cluster->workers.length + cluster->apps.length) / RETURNS_PER_MS);
}

void dial_peers(struct cluster *cluster)
{
    for (struct peer *peer; (peer = calls_next(&cluster->dials, &cluster->backlog));) {
        open_link(peer, &peer->dial);
        peer->dials_made++;
    }
}

void peer_on_dial_opened(struct peer *peer)
{
    peer->refuses = false;
    if (peer_is_spark(peer)) {
        peer_send_master_changed(peer);
        return;
    }
    close_link(peer, &peer->dial);
    dial_again(peer);
}

void peer_on_closed(struct peer *peer, link_id link)
{
    if (link == peer->dial) {
        forget_link(peer, &peer->dial);
        dial_again(peer);
    } else {
        forget_link(peer, &peer->link);
        dial_after(peer, 0);
    }
}

void peer_on_dial_answered_by_another(struct peer *peer)
{
    forget_link(peer, &peer->dial);
}

void peer_on_dial_postponed(struct peer *peer)
{
    int64_t dialled_ms = peer->next_dial.due_ms; /* 0 for a new leader's first */
    peer_on_closed(peer, peer->dial);
    struct timer *timeout = &peer->timeout;
    timer_set(timeout, &peer->cluster->clock.agenda,
              timeout->due_ms + peer->next_dial.due_ms - dialled_ms, timeout->fire, peer);
}

/* ---- Probing ---- */

static void set_dialable(struct peer *peer)
{
    if (!peer->dialable)
        mark_dirty(peer->cluster, peer->kind == PEER_WORKER ? FOLDER_WORKERS : FOLDER_APP_STATES,
                   peer->id);
    peer->dialable = true;
}

static void stop_probing(struct peer *peer)
{
    timer_cancel(&peer->probe_timer);
    close_link(peer, &peer->probe);
}

static void probe(void *owner);

void peer_on_probe_ended(struct peer *peer, bool answered_as_peer)
{
    stop_probing(peer);
    if (answered_as_peer)
        set_dialable(peer);
    if (peer->dialable || peer->link == NO_LINK)
        return;
    cluster_after(peer->cluster,
                  backoff_ms(peer->failed_probes, FIRST_PROBE_PAUSE_MS, LONGEST_PROBE_PAUSE_MS),
                  &peer->probe_timer, probe, peer);
    if (peer->failed_probes++ == 0)
        log_peer_warning(peer->cluster, "%s does not answer when we dial it at %s:%u, so %s",
                         peer->id, peer->endpoint->host, peer->endpoint->port,
                         peer_is_spark(peer)
                             ? "the next leader cannot reach it, and will give it up at its timeout"
                             : "if it dies, that is noticed only at its timeout");
}

static void on_probe_timeout(void *peer)
{
    peer_on_probe_ended(peer, false);
}

static void probe(void *owner)
{
    struct peer *peer = owner;
    open_link(peer, &peer->probe);
    traffic_set_urgency(&peer->cluster->effects->traffic, URGENCY_LOW);
    traffic_send(&peer->cluster->effects->traffic, peer->probe, message_pack(PB(Hello), 0, NULL));
    cluster_after(peer->cluster, PROBE_TIMEOUT_MS, &peer->probe_timer, on_probe_timeout, peer);
}

void peer_probe(struct peer *peer)
{
    struct cluster *cluster = peer->cluster;
    if (peer->endpoint->port == 0 || timer_is_set(&peer->probe_timer))
        return;
    int64_t now_ms = cluster->clock.now_ms;
    if (cluster->prompt_probes_ms < now_ms + 1000) {
        cluster->prompt_probes_ms =
            MAX(cluster->prompt_probes_ms, now_ms) + 1000 / PROMPT_PROBES_PER_S;
        probe(peer);
        return;
    }
    cluster->last_probe_ms = MAX(cluster->last_probe_ms + 1, now_ms + PROBE_DELAY_MS);
    int64_t batch_ms = (cluster->last_probe_ms / PROBES_PER_BATCH + 1) * PROBES_PER_BATCH;
    cluster_after(cluster, batch_ms - now_ms, &peer->probe_timer, probe, peer);
}

void peer_on_probe_postponed(struct peer *peer)
{
    forget_link(peer, &peer->probe);
    cluster_after(peer->cluster, LONGEST_BACKOFF_MS, &peer->probe_timer, probe, peer);
}

/* ---- Coming and going ---- */

static void stop_waiting(struct peer *peer)
{
    call_cancel(&peer->call);
    timer_cancel(&peer->next_dial);
    timer_cancel(&peer->timeout);
    peer->dials_made = 0;
    peer->refuses = false;
    if (peer->awaited)
        peer->cluster->awaited_peers--;
    peer->awaited = false;
}

bool peer_close_stale_link(struct peer *peer, link_id link)
{
    if (peer_is_spark(peer) || link >= peer->last_link)
        return false;
    close_link(peer, &link);
    return true;
}

void peer_attach(struct peer *peer, link_id link, secret_id id)
{
    peer->secret_id = id;
    set_live(peer, true);
    stop_waiting(peer);

    /* If the peer was paused, an old leader's MasterChanged may wait in another of its sockets, and
     * be read after ours. Sending ours once more makes it the last. */
    if (peer->master_changed_unanswered)
        peer_resend_master_changed_soon(peer);
    peer->master_changed_unanswered = false;

    peer->last_link = link;
    if (peer->link == link)
        return;
    if (link == peer->dial)
        set_dialable(peer);
    if (!peer->dialable)
        peer_probe(peer);

    if (peer_is_spark(peer)) {
        /* Its other link stays open: Spark answers on whichever link it last heard from. */
        forget_link(peer, &peer->link);
        forget_link(peer, &peer->dial);
    } else {
        close_link(peer, &peer->link);
        close_link(peer, &peer->dial);
    }
    remember_link(peer, &peer->link, link);
}

void peer_disconnect(struct peer *peer)
{
    close_link(peer, &peer->link);
}

void peer_release(struct peer *peer)
{
    set_live(peer, false);
    stop_waiting(peer);
    stop_probing(peer);
    timer_cancel(&peer->resend);

    /* Another Spark peer may be listening at this address by now. If it reads our MasterChanged on
     * the dial that we are about to close, it will switch to that dead link. So we send
     * MasterChanged to all Spark peers again later. */
    if (peer->master_changed_unanswered && peer->dial != NO_LINK)
        resend_master_changed_later(peer->cluster);
    forget_link(peer, &peer->link);
    close_link(peer, &peer->dial);
}
