#include "cluster/requests/worker_reports.h"

#include "cluster/persistence/validate.h"
#include "cluster/requests/handlers.h"
#include "cluster/scheduler/retry.h"
#include "cluster/state/commit.h"
#include "cluster/state/driver.h"
#include "cluster/state/events.h"
#include "cluster/state/executor.h"
#include "cluster/state/removal.h"

/* A stock worker that misses a heartbeat may be sending them to a deposed leader. Or it has never
 * started them, because its first RegisteredWorker was lost. Registering again cures both. */
static void on_heartbeat_overdue(void *worker)
{
    worker_send(worker, PB(ReconnectWorker));
}

void worker_on_heard(struct worker *worker)
{
    struct cluster *cluster = worker->peer.cluster;
    int64_t timeout_ms = cluster->settings->worker_timeout_ms;
    /* A stock worker sends four heartbeats per timeout, so 3/8 of it is 1.5 heartbeat intervals. */
    if (peer_is_spark(&worker->peer))
        cluster_after(cluster, timeout_ms * 3 / 8, &worker->heartbeat_overdue, on_heartbeat_overdue,
                      worker);
    worker->last_heard_wall_ms = cluster->now.wall_ms;
    peer_start_timeout(&worker->peer, timeout_ms);
    if (!worker->silent)
        return;
    const char *id = worker->description->id;
    log_event(cluster, EVENT_WORKER_BACK, id, "worker %s is heard again", id);
    worker->silent = false;
    worker_update_offer(worker);
}

void worker_on_silent(struct worker *worker)
{
    const char *id = worker->description->id;
    log_event(worker->peer.cluster, EVENT_WORKER_AWAY, id,
              "worker %s is UNKNOWN: its heartbeats have stopped", id);
    worker->silent = true;
    worker_update_offer(worker);
}

void worker_log_health(const struct worker *worker)
{
    const Fs__WorkerDescription *description = worker->description;
    if (*description->problem)
        log_event(worker->peer.cluster, EVENT_WORKER_UNHEALTHY, description->id,
                  "worker %s cannot launch %s: %s", description->id,
                  description->launches_nothing ? "anything" : "Spark", description->problem);
    else
        log_event(worker->peer.cluster, EVENT_WORKER_HEALTHY, description->id,
                  "worker %s can launch again", description->id);
}

static void update_health(struct worker *worker, const Fs__WorkerDescription *found)
{
    g_autoptr(GError) error = NULL;
    if (!validate_health(found, &error)) {
        log_peer_warning(worker->peer.cluster, "ignoring the health of worker %s: %s",
                         worker->description->id, error->message);
        return;
    }
    bool other_problem = !g_str_equal(worker->description->problem, found->problem);
    if (!worker_set_health(worker->description, found))
        return;
    if (other_problem)
        worker_log_health(worker);
    worker_mark_dirty(worker);
    worker_update_offer(worker);
}

static void note_metrics(struct worker *worker, const Fs__Heartbeat *heartbeat)
{
    for (size_t i = 0; i < MIN(heartbeat->n_measured, MAX_MEASURED_PER_HEARTBEAT); i++) {
        struct booking *booking = booking_find(worker, heartbeat->measured[i]->id);
        if (booking)
            metrics_update(&booking->metrics, heartbeat->measured[i]->metrics);
    }
}

void on_heartbeat(const struct request *request, const Fs__Heartbeat *message)
{
    struct worker *worker = worker_on_link(request->cluster, request->link);
    const struct worker *named = worker_find(request->cluster, message->worker_id);
    if (worker) {
        worker_set_secrets(worker, message->secret_ids, message->n_secret_ids);
        if (message->news_case == FS__HEARTBEAT__NEWS_DESCRIPTION)
            update_health(worker, message->description);
        note_metrics(worker, message);
        worker_on_heard(worker);
    } else if (message->interval_ms == 0 && (!named || peer_is_spark(&named->peer))) {
        reply_at_once(request, PB(ReconnectWorker));
    }
}

static void apply_to_executor(struct booking *booking, const Fs__ProcessStatus *status)
{
    struct demand *demand = app_demand(booking->app, booking->process->profile_id);
    bool failed = executor_failed_young(booking, status);
    executor_on_status(booking, status);
    if (failed)
        retry_executor_elsewhere(demand, booking->worker);
}

void worker_apply_report(struct worker *worker, const Fs__ProcessId *id,
                         const Fs__ProcessStatus *status)
{
    struct cluster *cluster = worker->peer.cluster;
    struct booking *booking = booking_find(worker, id);
    if (booking) {
        booking_on_report(booking);
        metrics_update(&booking->metrics, status->metrics);
    }
    if (booking && !booking->app && !id->driver && process_has_ended(status))
        executor_on_final_metrics(cluster, id, status->metrics);
    if (booking && booking->driver)
        driver_on_report(booking->driver, status);
    if (booking && booking->app)
        apply_to_executor(booking, status);
    else if (booking)
        booking->process->status->state = status->state;
    if (!process_has_ended(status))
        return;

    /* A stock worker does not say that it is stopping. We can tell when it kills a driver that we
     * did not ask it to, and must then not launch that driver on it again. */
    if (booking && booking->driver && !booking->driver->kill_requested &&
        !booking->driver->moving && status->state == FS__PROCESS_STATE__PROCESS_KILLED) {
        worker->stopping = true;
        worker_mark_dirty(worker);
    }

    if (booking && booking->driver) {
        if (!retry_driver_elsewhere(booking->driver, status))
            driver_on_end(booking->driver, status);
    } else if (id->driver) {
        driver_on_end_of_old_copy(cluster, id->owner, status);
    }
    if (booking)
        booking_free(booking);
    if (!peer_is_spark(&worker->peer) && !owner_is_unreadable(cluster, id))
        worker_send(worker, PB(EndAcknowledged, .id = (Fs__ProcessId *)id));
}

/* A stock worker reports on the link of its last list, even while it registers on another, and
 * never repeats an end. Lists on two links can overtake each other, so we take an end on any link
 * that has had one. But a supervised driver's end may be that of an earlier copy. */
static void apply_end_from_other_link(const struct request *request, const Fs__ProcessId *id,
                                      const Fs__ProcessStatus *status)
{
    struct worker *worker =
        request->stock_worker_id ? worker_find(request->cluster, request->stock_worker_id) : NULL;
    const struct booking *booking =
        worker && peer_is_spark(&worker->peer) ? booking_find(worker, id) : NULL;
    if (booking && !(booking->driver && booking->driver->record->description->supervise))
        worker_apply_report(worker, id, status);
}

void on_process_state_changed(const struct request *request, const Fs__ProcessId *id,
                              const Fs__ProcessStatus *status)
{
    struct worker *worker = worker_on_link(request->cluster, request->link);
    if (request->id != 0)
        reply_at_once(request, PB(Answer, .success = true));
    if (!worker) {
        if (process_has_ended(status))
            apply_end_from_other_link(request, id, status);
        return;
    }
    worker_on_heard(worker); /* its heartbeat may be queued behind thousands of reports */

    /* A process that we have not booked was launched by a deposed leader, which a stock worker
     * obeys like any other. */
    if (!process_has_ended(status) && !booking_find(worker, id))
        worker_send_kill(worker, id);
    worker_apply_report(worker, id, status);
}
