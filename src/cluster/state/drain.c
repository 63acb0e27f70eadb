#include "cluster/state/drain.h"

#include "cluster/state/driver.h"
#include "cluster/state/events.h"
#include "cluster/state/executor.h"
#include "cluster/state/host.h"
#include "cluster/state/removal.h"

#define WHY_TAKEN "its worker was drained"

/* @by is borrowed. */
static void set_drained(struct worker *worker, const char *by)
{
    g_free(worker->drained_by);
    worker->drained_by = g_strdup(by);
    worker->drained = true;
}

static void record_drain(struct worker *worker, const char *condition)
{
    const char *id = worker->description->id;
    log_event(worker->peer.cluster, worker->drained ? EVENT_WORKER_DRAINED : EVENT_WORKER_UNDRAINED,
              id, "worker %s is %s", id, condition);
    worker_mark_dirty(worker);
    worker_update_offer(worker);
    worker_resend_registered(worker);
}

/* ---- Deadlines ---- */

static void on_deadline(void *owner)
{
    struct worker *worker = owner;
    FOR_EACH (struct booking, booking, &worker->bookings) {
        if (booking->app && !booking->taken_because && !booking_is_preempted(booking))
            take_executor(booking, 0, WHY_TAKEN);
        else if (booking->driver && booking->driver->record->description->supervise)
            move_driver(booking->driver);
    }
}

static bool is_overdue(const struct worker *worker)
{
    return worker->drain_deadline_ms && !timer_is_set(&worker->drain_deadline);
}

/* @deadline_ms is since 1970. */
static void set_deadline(struct worker *worker, int64_t deadline_ms)
{
    struct cluster *cluster = worker->peer.cluster;
    int64_t left_ms = deadline_ms > cluster->now.wall_ms ? deadline_ms - cluster->now.wall_ms : 0;
    left_ms = MIN(left_ms, UINT32_MAX);
    worker->drain_deadline_ms = deadline_ms;
    cluster_after(cluster, left_ms, &worker->drain_deadline, on_deadline, worker);

    /* An executor that runs to completion cannot hand its work over, so an early warning would not
     * help. Without one, it is unharmed if the drain is undone. */
    FOR_EACH (struct booking, booking, &worker->bookings) {
        const struct app *app = booking->app;
        bool goes_sooner = booking_is_preempted(booking) &&
                           booking->process->kill_at_ms - NOTICE_MS <= deadline_ms;
        if (app && !goes_sooner &&
            (!app->record->description->run_to_completion || executor_is_decommissioned(booking)))
            take_executor(booking, left_ms, WHY_TAKEN);
    }
}

/* Spark has no way to take a warning back, so the executors that had one are replaced at once. On a
 * decommissioned worker they were warned anyway, and are left to wind down. */
static void clear_deadline(struct worker *worker)
{
    worker->drain_deadline_ms = 0;
    timer_cancel(&worker->drain_deadline);
    FOR_EACH (struct booking, booking, &worker->bookings) {
        if (!booking->app || !executor_is_decommissioned(booking) ||
            booking_is_preempted(booking) || booking->process->kill_requested)
            continue;
        if (worker->decommissioned)
            timer_cancel(&booking->next_warning);
        else
            take_executor(booking, 0, WHY_TAKEN);
    }
}

/* ---- Kept drains ---- */

static void set_kept(struct worker *worker, const char *by)
{
    set_drained(worker, by);
    worker_set_drain_kept(worker, true);
}

const char *host_kept_drained_by(const struct cluster *cluster, const char *host)
{
    FOR_EACH (struct worker, worker, workers_on_host(cluster, host)) {
        if (worker->drain_kept)
            return worker->drained_by;
    }
    return NULL;
}

void keep_host_drained(struct worker *worker, const char *by)
{
    FOR_EACH (struct worker, other, &worker->host->workers) {
        if (!other->drain_kept && (!other->dead || other->drained || other == worker)) {
            set_kept(other, by);
            record_drain(other, "drained, and its host stays so through restarts");
        }
        if (other->dead && !timer_is_set(&other->expiry))
            worker_start_expiry(other); /* it may no longer be needed to remember the drain */
    }
}

/* ---- Orders ---- */

static void undrain(struct worker *worker)
{
    worker_set_drain_kept(worker, false);
    worker->drained = false;
    clear_deadline(worker);
    if (worker->dead)
        worker_start_expiry(worker);
    record_drain(worker, "no longer drained");
}

static void undo(struct worker *worker)
{
    FOR_EACH (struct worker, other, &worker->host->workers) {
        if (other->drain_kept)
            undrain(other);
    }
    if (worker->drained)
        undrain(worker);
}

bool drain_worker(struct cluster *cluster, const Fs__RequestDrain *order)
{
    struct worker *worker = worker_find(cluster, order->worker_id);
    if (!worker)
        return false;
    if (!order->drained) {
        undo(worker);
        return true;
    }
    if (order->keep)
        keep_host_drained(worker, ordered_by(cluster));
    if (worker->dead && !worker->drained)
        return false;

    if (order->deadline_in_ms) {
        g_autofree char *condition =
            g_strdup_printf("drained, with a deadline in %u s", order->deadline_in_ms / 1000);
        set_drained(worker, ordered_by(cluster));
        worker->drain_deadline_ms = cluster->now.wall_ms + order->deadline_in_ms;
        record_drain(worker, condition);
        set_deadline(worker, worker->drain_deadline_ms);
    } else if (!worker->drained) {
        set_drained(worker, ordered_by(cluster));
        record_drain(worker, "drained");
    }
    return true;
}

/* ---- What outlasts a leader or a worker ---- */

void drain_restore(struct worker *worker, const Fs__WorkerRecord *record)
{
    if (record->drain_kept)
        set_kept(worker, record->drained_by);
    else if (record->drained)
        set_drained(worker, record->drained_by);
    if (record->drain_deadline_ms)
        set_deadline(worker, record->drain_deadline_ms);
    else
        clear_deadline(worker); /* the last leader may not have finished that */
}

void drain_on_adoption(struct worker *worker)
{
    bool was_drained = worker->drained;
    worker_end_drain(worker);
    if (was_drained && !worker->drained)
        record_drain(worker, "no longer drained, since it has restarted");
    if (!worker->drain_deadline_ms)
        clear_deadline(worker);
}

void drain_list_shuffle_apps(const struct worker *worker, GPtrArray *ids)
{
    if (worker->description->lacks_shuffle_service || is_overdue(worker))
        return;
    g_autoptr(GList) all = g_list_sort(g_hash_table_get_keys(worker->apps), (GCompareFunc)strcmp);
    for (GList *at = all; at; at = at->next) {
        const struct app *app = app_find(worker->peer.cluster, at->data);
        if (app && *app->record->description->command->main_class)
            g_ptr_array_add(ids, app->record->id);
    }
}
