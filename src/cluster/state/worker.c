#include "cluster/state/worker.h"

#include "base/address.h"
#include "cluster/state/booking.h"
#include "cluster/state/commit.h"
#include "cluster/state/host.h"
#include "proto/pool.h"

static void unindex_address(struct worker *worker)
{
    if (worker->address)
        index_remove(worker->peer.cluster->workers_by_address, worker->address, worker);
    g_clear_pointer(&worker->address, g_free);
}

void worker_set_description(struct worker *worker, const Fs__WorkerDescription *description)
{
    struct cluster *cluster = worker->peer.cluster;
    g_autoptr(Fs__WorkerDescription) old = worker->description;
    worker->description = pb_copy(description);
    pb_share(cluster->pool, worker->description->endpoint);
    if (old)
        pb_release(old->endpoint);
    g_hash_table_replace(cluster->workers_by_id, worker->description->id, worker);

    worker->peer.id = worker->offer.node.rank.id = worker->description->id;
    const Fs__Endpoint *endpoint = worker->peer.endpoint = worker->description->endpoint;
    worker_set_host(worker, endpoint->host);
    unindex_address(worker);
    worker->address = address_format(endpoint->host, endpoint->port);
    g_hash_table_replace(cluster->workers_by_address, worker->address, worker);

    const Fs__Allocation *capacity = worker->description->capacity;
    worker->free_cores += capacity->cores - (old ? old->capacity->cores : 0);
    worker->free_memory_mb += capacity->memory_mb - (old ? old->capacity->memory_mb : 0);
}

struct worker *worker_new(struct cluster *cluster, const Fs__WorkerDescription *description)
{
    struct worker *worker = g_new(struct worker, 1);
    *worker = (struct worker){
        .peer = {.kind = PEER_WORKER, .cluster = cluster},
        .last_heard_wall_ms = cluster->now.wall_ms,
        .apps = string_set_new(),
        .offer = {.node.rank.sequence = cluster->offers.workers_added++, .worker = worker},
    };
    worker->capacity = worker->offer;
    worker_set_description(worker, description);
    worker_update_offer(worker);
    queue_append(&cluster->workers, &worker->node, worker);
    worker->arrival = ++cluster->arrivals;
    numbered_add(cluster->workers_by_arrival, worker->arrival, worker);
    return worker;
}

void worker_free(struct worker *worker)
{
    struct cluster *cluster = worker->peer.cluster;
    peer_release(&worker->peer);
    worker->dead = true;
    worker_update_offer(worker);
    timer_cancel(&worker->heartbeat_overdue);
    timer_cancel(&worker->expiry);
    timer_cancel(&worker->drain_deadline);
    worker_set_host(worker, NULL);
    FOR_EACH (struct booking, booking, &worker->bookings)
        booking_free(booking);

    sweeps_unlink(&cluster->backlog, &cluster->workers, &worker->node);
    numbered_remove(cluster->workers_by_arrival, worker->arrival);
    g_hash_table_remove(cluster->workers_by_id, worker->description->id);
    unindex_address(worker);
    g_hash_table_unref(worker->apps);
    g_free(worker->drained_by);
    g_free(worker->decommissioned_by);
    pb_release(worker->description->endpoint);
    pb_free(worker->description);
    g_free(worker);
}

void worker_set_processes_unknown(struct worker *worker, bool unknown)
{
    worker->peer.cluster->unlisted_workers += unknown - worker->processes_unknown;
    worker->processes_unknown = unknown;
}

void worker_mark_dirty(const struct worker *worker)
{
    mark_dirty(worker->peer.cluster, FOLDER_WORKERS, worker->description->id);
}

bool worker_is_stored(const struct worker *worker)
{
    return !worker->dead || worker->drained || worker->decommissioned ||
           worker->bookings.length > 0;
}

struct worker *worker_find(const struct cluster *cluster, const char *id)
{
    return g_hash_table_lookup(cluster->workers_by_id, id);
}

struct worker *worker_on_link(const struct cluster *cluster, link_id link)
{
    struct peer *peer = peer_on_link(cluster, link);
    return peer && peer->kind == PEER_WORKER && peer->link == link ? (struct worker *)peer : NULL;
}

void worker_end_drain(struct worker *worker)
{
    if (worker->drain_kept)
        return;
    worker->drained = false;
    worker->drain_deadline_ms = 0;
    timer_cancel(&worker->drain_deadline);
}

Fs__WorkerState worker_state(const struct worker *worker)
{
    if (worker->dead)
        return FS__WORKER_STATE__WORKER_DEAD;
    if (worker->peer.link == NO_LINK || worker->silent)
        return FS__WORKER_STATE__WORKER_UNKNOWN;
    return worker->stopping || worker->decommissioned ? FS__WORKER_STATE__WORKER_DECOMMISSIONED
                                                      : FS__WORKER_STATE__WORKER_ALIVE;
}

/* A stock worker lists its processes only after it has registered, and it lists drivers without
 * their cores and memory. So if it runs a driver that we do not know, we cannot say what is free.
 */
static bool free_room_is_known(const struct worker *worker)
{
    if (!peer_is_spark(&worker->peer))
        return true;
    FOR_EACH (struct booking, booking, &worker->bookings) {
        if (booking->process->allocation->cores == 0)
            return false;
    }
    return worker->has_listed;
}

bool worker_may_have_room(const struct worker *worker)
{
    return worker->free_cores > 0 && worker->free_memory_mb > 0 && !worker->drained &&
           !worker->decommissioned;
}

bool worker_takes_work(const struct worker *worker)
{
    return worker_state(worker) == FS__WORKER_STATE__WORKER_ALIVE && !worker->drained &&
           free_room_is_known(worker);
}

void worker_set_secrets(struct worker *worker, const secret_id *ids, size_t count)
{
    if (count == 0)
        return;
    secret_id held[MAX_SECRETS] = {0};
    memcpy(held, ids, MIN(count, MAX_SECRETS) * sizeof *ids);
    if (worker->peer.secret_id == ids[0] && memcmp(worker->secret_ids, held, sizeof held) == 0)
        return;
    worker->peer.secret_id = ids[0];
    peer_check_secret(&worker->peer);
    memcpy(worker->secret_ids, held, sizeof held);
    worker_update_offer(worker);
}

bool worker_holds_secret(const struct worker *worker, secret_id id)
{
    for (size_t i = 0; i < MAX_SECRETS; i++) {
        if (worker->secret_ids[i] == id)
            return true;
    }
    return worker->peer.secret_id == id;
}

void worker_cancel_list_requests(struct worker *worker)
{
    worker->last_list = worker->peer.lists_requested;
    worker->has_listed = false;
}

Fs__RegisteredWorker worker_registered(const struct worker *worker, bool duplicate)
{
    const struct cluster *cluster = worker->peer.cluster;
    return *PB(RegisteredWorker, .duplicate = duplicate,
               .heartbeat_ms = cluster->settings->worker_timeout_ms / 4,
               .interval_ms = worker->interval_ms, SIGN_OUTS_AS(signed_out, &cluster->sign_outs),
               .drained = worker->drained, .drain_deadline_ms = worker->drain_deadline_ms,
               .drain_kept = worker->drain_kept,
               .web_ui_url =
                   (char *)settings_front_url(cluster->settings, cluster->identity->web_ui_url));
}

void worker_resend_registered(const struct worker *worker)
{
    if (peer_is_spark(&worker->peer) || worker->peer.link == NO_LINK)
        return;
    Fs__RegisteredWorker registered = worker_registered(worker, true);
    worker_send(worker, &registered);
}

void worker_send(const struct worker *worker, const void *body)
{
    send_after_commit(worker->peer.cluster, worker->peer.link, body);
}

void worker_send_kill(const struct worker *worker, const Fs__ProcessId *id)
{
    const void *as_driver = PB(KillDriver, .id = (Fs__ProcessId *)id);
    const void *as_executor = PB(KillExecutor, .id = (Fs__ProcessId *)id);
    worker_send(worker, id->driver ? as_driver : as_executor);
}
