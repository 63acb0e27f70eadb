#include "cluster/requests/connections.h"

#include "cluster/state/events.h"
#include "cluster/state/removal.h"

void on_connected(struct cluster *cluster, link_id link)
{
    struct peer *peer = peer_on_link(cluster, link);
    if (peer && link == peer->dial)
        peer_on_dial_opened(peer);
}

bool on_probe_answered(struct cluster *cluster, link_id link, const Fs__Hello *hello)
{
    struct peer *peer = peer_on_link(cluster, link);
    if (!peer || link != peer->probe)
        return false;

    /* A Spark peer has no process id, so both ids are 0. Its Hello means only that Spark has an
     * endpoint of the expected name at that address. */
    uint64_t process_id =
        peer->kind == PEER_WORKER ? ((struct worker *)peer)->description->process_id : 0;
    peer_on_probe_ended(peer, hello->process_id == process_id);
    if (hello->process_id != process_id && peer->link == NO_LINK)
        on_address_lost(peer, "it no longer listens");
    return true;
}

static void on_worker_away(struct worker *worker)
{
    const char *id = worker->description->id;
    log_event(worker->peer.cluster, EVENT_WORKER_AWAY, id, "worker %s is UNKNOWN: its link closed",
              id);
    if (peer_is_spark(&worker->peer))
        worker_cancel_list_requests(worker);
    worker_update_offer(worker);
}

static void on_app_away(struct app *app)
{
    const char *id = app->record->id;
    log_event(app->peer.cluster, EVENT_APP_AWAY, id, "app %s is UNKNOWN: its link closed", id);
    app_update_waiting(app);
}

static void on_link_lost(struct peer *peer)
{
    /* A worker's timeout is already running, from its last heartbeat. An app sends no heartbeats,
     * so its timeout starts here. */
    if (!timer_is_set(&peer->timeout))
        peer_start_timeout(peer, peer->cluster->settings->worker_timeout_ms);
    peer_on_closed(peer, peer->link);
    if (peer->kind == PEER_WORKER)
        on_worker_away((struct worker *)peer);
    else
        on_app_away((struct app *)peer);
}

void on_disconnected(struct cluster *cluster, const struct link_event *event)
{
    link_id link = event->link;
    g_hash_table_remove(cluster->event_requests, &link);
    struct peer *peer = peer_on_link(cluster, link);
    if (!peer)
        return;

    if (link == peer->link) {
        on_link_lost(peer);
    } else if (link == peer->dial && event->local_shortage) {
        peer_on_dial_postponed(peer);
    } else if (link == peer->dial) {
        peer_on_closed(peer, link);
        if (event->kind == LINK_REFUSED)
            on_dial_refused(peer);
        else
            peer->refuses = false;
    } else if (event->local_shortage) {
        peer_on_probe_postponed(peer);
    } else {
        peer_on_probe_ended(peer, false);
        if (event->kind == LINK_REFUSED && peer->link == NO_LINK)
            on_dial_refused(peer);
    }
}
