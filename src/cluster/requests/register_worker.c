#include "cluster/requests/register_worker.h"

#include "base/address.h"
#include "cluster/persistence/validate.h"
#include "cluster/requests/decommission.h"
#include "cluster/state/driver.h"
#include "cluster/state/executor.h"

/* ---- The list ---- */

static void drop_unlisted(struct booking *booking)
{
    bool stock = peer_is_spark(&booking->worker->peer);
    /* Its launch was still on its way when the worker made this list. */
    if (stock && booking->made_after >= booking->worker->serial)
        return;
    if (booking->app) {
        executor_on_status(booking, PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_LOST,
                                       .message = stock ? "its worker does not run it"
                                                        : "its launch never reached the worker"));
    } else if (booking->driver && stock) {
        /* Its launch may yet arrive on a link that was left, and only a list would show it. */
        cluster_remind_later(booking->worker->peer.cluster);
        driver_on_vanished(booking->driver);
    } else if (booking->driver) {
        driver_on_never_started(booking->driver);
    }
    booking_release(booking);
}

static bool is_wanted(const struct booking *booking)
{
    const Fs__ProcessId *id = booking->process->id;
    if (booking->driver)
        return !booking->driver->kill_requested;
    return booking->app || owner_is_unreadable(booking->worker->peer.cluster, id);
}

static void reconcile(struct worker *worker, uint64_t serial, Fs__Process *const *processes,
                      size_t count)
{
    /* Then the store could not tell us which executors this worker was given. */
    bool placements_lost =
        worker->serial == 0 &&
        record_is_unreadable(worker->peer.cluster, FOLDER_WORKERS, worker->description->id);
    worker->serial = serial;
    worker->listed = true;
    for (size_t i = 0; i < count; i++) {
        struct booking *booking = booking_find(worker, processes[i]->id);
        if (!booking) {
            booking = booking_restore(worker, processes[i]);
            if (placements_lost)
                executor_restore(booking);
        }
        booking->last_reported = serial;
    }
    FOR_EACH (struct booking, booking, &worker->bookings) {
        if (booking->last_reported != serial)
            drop_unlisted(booking);
    }
    for (size_t i = 0; i < count; i++)
        worker_apply_report(worker, processes[i]->id, processes[i]->status);
    FOR_EACH (struct booking, booking, &worker->bookings) {
        if (!is_wanted(booking))
            worker_order_kill(worker, booking->process->id);
    }
    worker_update_offer(worker);
}

/* ---- Arrival ---- */

static void welcome(const struct request *request, struct worker *worker, bool known)
{
    const Fs__WorkerDescription *description = worker->description;
    if (worker->peer.link == NO_LINK) {
        log_event(request->cluster, known ? EVENT_WORKER_BACK : EVENT_WORKER_REGISTERED,
                  description->id, "worker %s %s, with %d cores and %d MiB", description->id,
                  known ? "is back" : "registered", description->capacity->cores,
                  description->capacity->memory_mb);
    }
    peer_attach(&worker->peer, request->link);
    worker_on_heard(worker);
    worker_update_offer(worker);
}

void roll_call_on_stock_list(const struct request *request, const char *worker_id,
                             Fs__Process *const *processes, size_t count)
{
    g_autoptr(GError) error = NULL;
    struct worker *worker = worker_find(request->cluster, worker_id);
    /* A list on a link that we have left may be older than one that we have had since. */
    if (!worker || !peer_is_spark(&worker->peer) ||
        peer_on_link(request->cluster, request->link) != &worker->peer) {
        reply_at_once(request, PB(ReconnectWorker));
    } else if (!validate_processes(processes, count, &error)) {
        g_warning("ignoring the state of worker %s: %s", worker_id, error->message);
    } else {
        welcome(request, worker, true);
        reconcile(worker, MIN(worker->serial + 1, worker->peer.announcements), processes, count);
    }
}

static struct worker *worker_at(const struct cluster *cluster, const Fs__Endpoint *endpoint)
{
    g_autofree char *address = address_format(endpoint->host, endpoint->port);
    return g_hash_table_lookup(cluster->workers_by_address, address);
}

/* A process that listens on an address proves that an absent one no longer does. */
static void replace_predecessor(struct cluster *cluster, const Fs__WorkerDescription *description)
{
    struct worker *old = worker_at(cluster, description->endpoint);
    if (!old || g_str_equal(old->description->id, description->id))
        return;
    if (worker_state(old) == FS__WORKER_STATE__WORKER_UNKNOWN)
        remove_worker(old, "another worker has taken its address");
    if (old->dead)
        worker_free(old);
}

static bool may_register(const struct request *request, const Fs__RegisterWorker *registration)
{
    g_autoptr(GError) error = NULL;
    const struct peer *holder = peer_on_link(request->cluster, request->link);
    const struct worker *worker = worker_find(request->cluster, registration->description->id);
    if (validate_link(holder, worker ? &worker->peer : NULL, &error) &&
        validate_worker(registration, &error))
        return true;
    g_warning("refused a worker: %s", error->message);
    reply_at_once(request, PB(RegisterWorkerFailed, .message = error->message));
    return false;
}

/* Brings the books' @worker, which may be NULL, up to date with @description. */
static struct worker *enter(struct cluster *cluster, struct worker *worker,
                            const Fs__WorkerDescription *description)
{
    if (!worker || !pb_equal(worker->description, description))
        mark_dirty(cluster, FOLDER_WORKERS, description->id);
    if (!worker)
        return worker_new(cluster, description);
    worker_describe(worker, description);
    return worker;
}

void roll_call_on_register(const struct request *request, const Fs__RegisterWorker *registration)
{
    struct cluster *cluster = request->cluster;
    const Fs__WorkerDescription *description = registration->description;
    bool stock = endpoint_is_spark(description->endpoint);
    struct worker *resident = worker_at(cluster, description->endpoint);
    if (!may_register(request, registration) ||
        (resident && peer_turn_away(&resident->peer, request->link)))
        return;

    /* A late list lacks what was launched since, which must not be taken as never started. */
    struct worker *worker = worker_find(cluster, description->id);
    bool restarted = worker && worker->description->process_id != 0 &&
                     worker->description->process_id != description->process_id;
    if (worker && !stock && !restarted && registration->serial <= worker->serial)
        return;
    if (restarted && !worker->dead)
        remove_worker(worker, "it was restarted");
    replace_predecessor(cluster, description);
    if (worker && worker->dead)
        g_clear_pointer(&worker, worker_free);

    bool known = worker != NULL;
    worker = enter(cluster, worker, description);
    worker->stopping = registration->stopping;
    if (stock && peer_on_link(cluster, request->link) != &worker->peer)
        worker_forget_lists(worker);
    welcome(request, worker, known);
    reply_after_commit(request, PB(RegisteredWorker, .duplicate = known,
                                   .heartbeat_ms = cluster->settings->worker_timeout_ms / 4,
                                   .web_ui_url = (char *)cluster->identity->web_ui_url));
    if (stock)
        worker->peer.announcements++;
    else
        reconcile(worker, registration->serial, registration->processes, registration->n_processes);
    for (size_t i = 0; i < registration->n_app_ids; i++)
        app_on_listed_by_worker(worker, registration->app_ids[i]);
    if (worker->decommissioned || registration->decommissioned)
        decommission_worker(worker);
}
