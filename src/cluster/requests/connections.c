#include "cluster/requests/connections.h"

#include "cluster/state/events.h"
#include "cluster/state/removal.h"

void on_connected(struct cluster *cluster, link_id link)
{
    struct peer *peer = peer_on_link(cluster, link);
    if (peer)
        peer_on_dial_opened(peer);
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

void on_disconnected(struct cluster *cluster, link_id link, bool refused)
{
    g_hash_table_remove(cluster->event_requests, &link);
    struct peer *peer = peer_on_link(cluster, link);
    if (!peer)
        return;

    if (link == peer->dial) {
        peer_on_closed(peer, link);
        if (refused)
            remove_peer(peer, "it no longer listens");
        return;
    }

    /* A worker's timeout runs already, from its last heartbeat. An app sends none. */
    if (!timer_is_set(&peer->timeout))
        peer_start_timeout(peer, cluster->settings->worker_timeout_ms);
    peer_on_closed(peer, link);
    if (peer->kind == PEER_WORKER)
        on_worker_away((struct worker *)peer);
    else
        on_app_away((struct app *)peer);
}
