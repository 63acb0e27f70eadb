/* RegisterWorker: a worker arrives or comes back, and its bookings are made to agree with the list
 * of processes that it really runs.
 *
 * A native worker's list is part of its registration, and includes each end that no leader has
 * acknowledged. A stock worker sends a list whenever it is told who leads, and remembers no ends.
 */
#include "base/address.h"
#include "cluster/persistence/validate.h"
#include "cluster/requests/adoption.h"
#include "cluster/requests/decommission.h"
#include "cluster/requests/handlers.h"
#include "cluster/requests/worker_reports.h"
#include "cluster/state/commit.h"
#include "cluster/state/drain.h"
#include "cluster/state/driver.h"
#include "cluster/state/events.h"
#include "cluster/state/executor.h"
#include "cluster/state/host.h"
#include "cluster/state/removal.h"

enum {
    HEARTBEAT_MS = 1000,
    MAX_HEARTBEATS_PER_S = 5000,
};

/* ---- The list of processes ---- */

static void drop_unlisted(struct booking *booking)
{
    bool stock = peer_is_spark(&booking->worker->peer);
    if (stock && booking->lists_requested_before >= booking->worker->last_list)
        return; /* its launch was still on its way when the worker made this list */

    if (booking->app) {
        executor_on_status(booking, PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_LOST,
                                       .message = stock ? "its worker does not run it"
                                                        : "its launch never reached the worker"));
    } else if (booking->driver && stock) {
        /* The launch may still reach the worker on an old link. A stock worker reports nothing of
         * a running driver, so we ask for another list later, and kill the driver if it is there.
         */
        resend_master_changed_later(booking->worker->peer.cluster);
        driver_on_outcome_unknown(booking->driver);
    } else if (booking->driver) {
        driver_on_never_started(booking->driver);
    }
    booking_free(booking);
}

static bool is_wanted(const struct booking *booking)
{
    if (booking->driver)
        return !booking->driver->kill_requested && !booking->driver->moving;
    return booking->app || owner_is_unreadable(booking->worker->peer.cluster, booking->process->id);
}

static void reconcile(struct worker *worker, uint64_t serial, Fs__Process *const *processes,
                      size_t count)
{
    /* If we could not read the worker's record, its first list is all that we have to go by. */
    bool adopt_executors =
        worker->last_list == 0 &&
        record_is_unreadable(worker->peer.cluster, FOLDER_WORKERS, worker->description->id);
    worker->last_list = serial;
    worker->has_listed = true;
    if (worker->processes_unknown)
        adopt_processes(worker, processes, count);

    for (size_t i = 0; i < count; i++) {
        struct booking *booking = booking_find(worker, processes[i]->id);
        if (!booking) {
            booking = booking_new(worker, processes[i]);
            if (adopt_executors)
                executor_restore(booking);
        }
        booking->last_listed_in = serial;
    }
    FOR_EACH (struct booking, booking, &worker->bookings) {
        if (booking->last_listed_in != serial)
            drop_unlisted(booking);
    }
    for (size_t i = 0; i < count; i++)
        worker_apply_report(worker, processes[i]->id, processes[i]->status);
    FOR_EACH (struct booking, booking, &worker->bookings) {
        if (!is_wanted(booking))
            worker_send_kill(worker, booking->process->id);
    }
    worker_update_offer(worker);
}

/* @worker says that it holds files of the app @id, which may have ended while it was away. */
static void reconcile_app(struct worker *worker, char *id)
{
    struct app *app = app_find(worker->peer.cluster, id);
    if (app)
        app_add_worker(app, worker);
    else if (!record_is_unreadable(worker->peer.cluster, FOLDER_APPS, id))
        worker_send(worker, PB(ApplicationFinished, .app_id = id));
}

/* ---- Arrival ---- */

static void attach(const struct request *request, struct worker *worker, bool known)
{
    const Fs__WorkerDescription *description = worker->description;
    if (worker->peer.link == NO_LINK)
        worker->silent = false;
    if (peer_return_is_news(&worker->peer)) {
        log_event(request->cluster, known ? EVENT_WORKER_BACK : EVENT_WORKER_REGISTERED,
                  description->id, "worker %s %s, with %d cores and %d MiB", description->id,
                  known ? "is back" : "registered", description->capacity->cores,
                  description->capacity->memory_mb);
    }
    peer_attach(&worker->peer, request->link, request->secret_id);
    worker_on_heard(worker);
    worker_update_offer(worker);
}

void on_worker_latest_state(const struct request *request, const char *worker_id,
                            Fs__Process *const *processes, size_t count)
{
    g_autoptr(GError) error = NULL;
    struct worker *worker = worker_find(request->cluster, worker_id);

    /* A list on a link that is no longer the worker's may be older than the last that we have had,
     * so we ask for a new registration instead. */
    if (!worker || !peer_is_spark(&worker->peer) ||
        peer_on_link(request->cluster, request->link) != &worker->peer) {
        reply_at_once(request, PB(ReconnectWorker));
    } else if (!validate_processes(processes, count, &error)) {
        log_peer_warning(request->cluster, "ignoring the state of worker %s: %s", worker_id,
                         error->message);
    } else {
        attach(request, worker, true);
        reconcile(worker, MIN(worker->last_list + 1, worker->peer.lists_requested), processes,
                  count);
    }
}

static struct worker *worker_at(const struct cluster *cluster, const Fs__Endpoint *endpoint)
{
    g_autofree char *address = address_format(endpoint->host, endpoint->port);
    return g_hash_table_lookup(cluster->workers_by_address, address);
}

/* If a worker with another id has this address and no link, the new worker has taken its address.
 * on_address_lost() decides whether that proves the old worker dead. */
static void remove_predecessor(struct cluster *cluster, const Fs__WorkerDescription *description)
{
    struct worker *old = worker_at(cluster, description->endpoint);
    if (!old || old->peer.link != NO_LINK || g_str_equal(old->description->id, description->id))
        return;
    on_address_lost(&old->peer, "another worker has taken its address");
    if (!worker_is_stored(old)) {
        worker_mark_dirty(old);
        worker_free(old);
    }
}

static bool may_register(const struct request *request, const Fs__RegisterWorker *message)
{
    g_autoptr(GError) error = NULL;
    const struct peer *holder = peer_on_link(request->cluster, request->link);
    const struct worker *worker = worker_find(request->cluster, message->description->id);
    if (validate_link(holder, worker ? &worker->peer : NULL, &error) &&
        validate_worker(message, &error) &&
        (worker || validate_room_for_peer(request->cluster, &error)))
        return true;
    log_peer_warning(request->cluster, "refused a worker: %s", error->message);
    reply_at_once(request, PB(RegisterWorkerFailed, .message = error->message));
    return false;
}

/* If @worker is NULL, adds a new worker. Otherwise updates its description, and revives it if it
 * was DEAD. */
static struct worker *register_worker(struct cluster *cluster, struct worker *worker,
                                      const Fs__WorkerDescription *description)
{
    if (!worker || worker->dead || !pb_equal(worker->description, description))
        mark_dirty(cluster, FOLDER_WORKERS, description->id);
    if (!worker)
        return worker_new(cluster, description);
    if (worker->description->adoptions != description->adoptions) {
        worker->decommissioned = false; /* that lasts until it restarts */
        drain_on_adoption(worker);
    }
    if (!pb_equal(worker->description->endpoint, description->endpoint) &&
        !endpoint_is_spark(description->endpoint))
        worker->peer.dialable = false;
    worker->dead = false;
    timer_cancel(&worker->expiry);
    worker_set_description(worker, description);
    return worker;
}

/* Often enough to notice a silent worker within 3 s, unless the cluster is too large for that. */
static uint32_t heartbeat_interval_ms(const struct cluster *cluster)
{
    int64_t bearable_ms = (int64_t)cluster->workers.length * 1000 / MAX_HEARTBEATS_PER_S;
    return (uint32_t)MAX(
        MIN(MAX(bearable_ms, HEARTBEAT_MS), cluster->settings->worker_timeout_ms / 4), 1);
}

void hasten_heartbeats(struct worker *worker)
{
    uint32_t interval_ms = heartbeat_interval_ms(worker->peer.cluster);
    if (peer_is_spark(&worker->peer) || worker->peer.link == NO_LINK ||
        worker->interval_ms <= interval_ms)
        return;
    worker->interval_ms = interval_ms;
    worker_resend_registered(worker);
}

void on_register_worker(const struct request *request, const Fs__RegisterWorker *message)
{
    if (is_standby(request)) {
        reply_at_once(request, PB(MasterInStandby));
        return;
    }

    struct cluster *cluster = request->cluster;
    const Fs__WorkerDescription *description = message->description;
    bool stock = endpoint_is_spark(description->endpoint);
    struct worker *at_address = worker_at(cluster, description->endpoint);
    if (!may_register(request, message) ||
        (at_address && peer_close_stale_link(&at_address->peer, request->link)))
        return;

    /* A registration that arrives after a newer one is ignored. Its list lacks the processes that
     * were launched since, and we would take those as never started. */
    struct worker *worker = worker_find(cluster, description->id);
    bool restarted = worker && worker->description->process_id != 0 &&
                     worker->description->process_id != description->process_id;
    if (worker && !stock && !restarted && message->serial <= worker->last_list)
        return;

    /* This is asked first, because the worker that is freed below may be the only one to say so. */
    bool kept = host_is_kept_drained(cluster, description->endpoint->host, NULL);
    g_autofree char *kept_by =
        g_strdup(kept ? host_kept_drained_by(cluster, description->endpoint->host) : NULL);
    if (restarted) {
        remove_worker(worker, "it was restarted");
        g_clear_pointer(&worker, worker_free);
    }
    remove_predecessor(cluster, description);

    bool known = worker && !worker->dead;
    bool other_problem =
        !g_str_equal(worker ? worker->description->problem : "", description->problem);
    worker = register_worker(cluster, worker, description);
    if (worker->stopping != (bool)message->stopping)
        worker_mark_dirty(worker);
    worker->stopping = message->stopping;
    if (stock && peer_on_link(cluster, request->link) != &worker->peer)
        worker_cancel_list_requests(worker);
    attach(request, worker, known);
    if (other_problem)
        worker_log_health(worker);
    worker_set_secrets(worker, message->secret_ids, message->n_secret_ids);
    /* Only the list that answers MasterChanged says which GPUs each process holds. */
    if (worker->processes_unknown)
        peer_send_master_changed(&worker->peer);
    worker->interval_ms = heartbeat_interval_ms(cluster);
    Fs__RegisteredWorker registered = worker_registered(worker, known);
    reply_after_commit(request, &registered);
    if (kept && !worker->drain_kept)
        keep_host_drained(worker, kept_by);

    if (stock)
        worker->peer.lists_requested++; /* it answers RegisteredWorker with its list */
    else
        reconcile(worker, message->serial, message->processes, message->n_processes);
    for (size_t i = 0; i < message->n_app_ids; i++)
        reconcile_app(worker, message->app_ids[i]);
    if (worker->decommissioned || message->decommissioned)
        decommission_worker(worker);
}
