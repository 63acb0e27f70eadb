#include "cluster/state/worker.h"

#include "base/address.h"
#include "cluster/scheduler/schedule.h"
#include "cluster/state/booking.h"
#include "cluster/state/driver.h"
#include "cluster/state/executor.h"

static void on_link_lost(struct peer *peer);
static void on_gone(struct peer *peer, const char *why);
static const struct peer_class worker_class = {on_link_lost, on_gone};

static void unindex_address(struct worker *worker)
{
    if (worker->address)
        index_remove(worker->peer.cluster->workers_by_address, worker->address, worker);
    g_clear_pointer(&worker->address, g_free);
}

void worker_describe(struct worker *worker, const Fs__WorkerDescription *description)
{
    struct cluster *cluster = worker->peer.cluster;
    g_autoptr(Fs__WorkerDescription) old = worker->description;
    worker->description = pb_copy(description);
    g_hash_table_replace(cluster->workers_by_id, worker->description->id, worker);

    const Fs__Endpoint *endpoint = worker->peer.endpoint = worker->description->endpoint;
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
        .peer = {.class = &worker_class, .cluster = cluster},
        .last_heard_wall_ms = cluster->now.wall_ms,
        .apps = string_set_new(),
    };
    worker_describe(worker, description);
    queue_append(&cluster->workers, &worker->node, worker);
    return worker;
}

void worker_free(struct worker *worker)
{
    struct cluster *cluster = worker->peer.cluster;
    peer_release(&worker->peer);
    worker_update_offer(worker);
    timer_cancel(&worker->nudge);
    timer_cancel(&worker->burial);
    FOR_EACH (struct booking, booking, &worker->bookings)
        booking_release(booking);
    g_queue_unlink(&cluster->workers, &worker->node);
    g_hash_table_remove(cluster->workers_by_id, worker->description->id);
    unindex_address(worker);
    g_hash_table_unref(worker->apps);
    pb_free(worker->description);
    g_free(worker);
}

struct worker *worker_find(const struct cluster *cluster, const char *id)
{
    return g_hash_table_lookup(cluster->workers_by_id, id);
}

struct worker *worker_on_link(const struct request *request)
{
    struct peer *peer = peer_on_link(request->cluster, request->link);
    bool is_worker = peer && peer->class == &worker_class && peer->link == request->link;
    return is_worker ? (struct worker *)peer : NULL;
}

Fs__WorkerState worker_state(const struct worker *worker)
{
    if (worker->dead)
        return FS__WORKER_STATE__WORKER_DEAD;
    if (worker->peer.link == NO_LINK)
        return FS__WORKER_STATE__WORKER_UNKNOWN;
    return worker->stopping || worker->decommissioned ? FS__WORKER_STATE__WORKER_DECOMMISSIONED
                                                      : FS__WORKER_STATE__WORKER_ALIVE;
}

/* A stock worker lists its processes after it has registered, and its drivers without a size. */
static bool room_is_known(const struct worker *worker)
{
    if (!peer_is_spark(&worker->peer))
        return true;
    FOR_EACH (struct booking, booking, &worker->bookings) {
        if (booking->process->allocation->cores == 0)
            return false;
    }
    return worker->listed;
}

bool worker_takes_work(const struct worker *worker)
{
    return worker_state(worker) == FS__WORKER_STATE__WORKER_ALIVE && !worker->drained &&
           room_is_known(worker);
}

void worker_update_offer(struct worker *worker)
{
    struct cluster *cluster = worker->peer.cluster;
    g_clear_pointer(&worker->offer, g_sequence_remove);
    g_clear_pointer(&worker->new_offer, g_sequence_remove);
    if (worker_takes_work(worker) && worker->free_cores > 0) {
        worker->offer = g_sequence_insert_sorted(cluster->offers, worker, compare_offers, cluster);
        worker->new_offer =
            g_sequence_insert_sorted(cluster->new_offers, worker, compare_offers, cluster);
        cluster->needs_scheduling = true;
    }
}

/* ---- Loss ---- */

void worker_forget_lists(struct worker *worker)
{
    worker->serial = worker->peer.announcements;
    worker->listed = false;
}

static void on_link_lost(struct peer *peer)
{
    struct worker *worker = (struct worker *)peer;
    const char *id = worker->description->id;
    log_event(peer->cluster, EVENT_WORKER_AWAY, id, "worker %s is UNKNOWN: its link closed", id);
    if (peer_is_spark(peer))
        worker_forget_lists(worker);
    worker_update_offer(worker);
}

static void bury(void *worker)
{
    worker_free(worker);
}

void remove_worker(struct worker *worker, const char *why)
{
    struct peer *peer = &worker->peer;
    struct cluster *cluster = peer->cluster;
    const char *id = worker->description->id;
    log_event(cluster, EVENT_WORKER_LOST, id, "worker %s is DEAD: %s", id, why);
    worker->dead = true;
    peer_disconnect(peer); /* if it lives after all, that makes it register again */
    peer_release(peer);
    worker_update_offer(worker);
    mark_dirty(cluster, FOLDER_WORKERS, id);

    g_autofree char *message = g_strconcat("worker lost: ", why, NULL);
    Fs__ProcessStatus *lost =
        PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_LOST, .message = message);
    FOR_EACH (struct booking, booking, &worker->bookings) {
        if (booking->app)
            executor_on_status(booking, lost);
        else if (booking->driver)
            driver_on_worker_lost(booking->driver, lost);
        booking_release(booking);
    }
    apps_on_worker_lost(worker, why);

    const struct settings *settings = cluster->settings;
    cluster_after(cluster, settings->dead_worker_persistence * settings->worker_timeout_ms,
                  &worker->burial, bury, worker);
}

static void on_gone(struct peer *peer, const char *why)
{
    remove_worker((struct worker *)peer, why);
}

/* ---- Reports ---- */

void worker_apply_report(struct worker *worker, const Fs__ProcessId *id,
                         const Fs__ProcessStatus *status)
{
    struct cluster *cluster = worker->peer.cluster;
    struct booking *booking = booking_find(worker, id);
    if (booking)
        booking_on_reported(booking);
    if (booking && booking->app)
        executor_on_status(booking, status);
    else if (booking)
        booking->process->status->state = status->state;
    if (!process_has_ended(status))
        return;

    /* A stock worker never says that it is stopping, but kills its drivers unasked when it does. */
    if (booking && booking->driver && !booking->driver->kill_requested &&
        status->state == FS__PROCESS_STATE__PROCESS_KILLED)
        worker->stopping = true;
    if (booking && booking->driver)
        driver_on_end(booking->driver, status);
    else if (id->driver)
        driver_on_end_of_old_copy(cluster, id->owner, status);
    if (booking)
        booking_release(booking);
    if (!peer_is_spark(&worker->peer) && !owner_is_unreadable(cluster, id))
        send_after_commit(cluster, worker->peer.link,
                          PB(EndAcknowledged, .id = (Fs__ProcessId *)id));
}

void worker_on_report(const struct request *request, const Fs__ProcessId *id,
                      const Fs__ProcessStatus *status)
{
    struct worker *worker = worker_on_link(request);
    if (request->id != 0)
        reply_at_once(request, PB(Answer, .success = true));
    if (!worker)
        return;
    /* A stock worker obeys a deposed leader too. */
    if (!process_has_ended(status) && !booking_find(worker, id))
        worker_order_kill(worker, id);
    worker_apply_report(worker, id, status);
}

/* It may be following a deposed master. Or its first RegisteredWorker was lost with a leader, and
 * nothing else starts its heartbeats. */
static void nudge(void *owner)
{
    const struct worker *worker = owner;
    send_after_commit(worker->peer.cluster, worker->peer.link, PB(ReconnectWorker));
}

void worker_on_heard(struct worker *worker)
{
    struct cluster *cluster = worker->peer.cluster;
    if (peer_is_spark(&worker->peer))
        cluster_after(cluster, cluster->settings->worker_timeout_ms * 3 / 8, &worker->nudge, nudge,
                      worker);
    worker->last_heard_wall_ms = cluster->now.wall_ms;
    peer_be_patient(&worker->peer, cluster->settings->worker_timeout_ms);
}

void worker_on_heartbeat(const struct request *request, const Fs__Heartbeat *heartbeat)
{
    struct worker *worker = worker_on_link(request);
    const struct worker *named = worker_find(request->cluster, heartbeat->worker_id);
    if (worker)
        worker_on_heard(worker);
    else if (!named || peer_is_spark(&named->peer))
        reply_at_once(request, PB(ReconnectWorker));
}

void worker_order_kill(const struct worker *worker, const Fs__ProcessId *id)
{
    const void *as_driver = PB(KillDriver, .id = (Fs__ProcessId *)id);
    const void *as_executor = PB(KillExecutor, .id = (Fs__ProcessId *)id);
    send_after_commit(worker->peer.cluster, worker->peer.link,
                      id->driver ? as_driver : as_executor);
}
