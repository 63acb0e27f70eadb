#include "cluster/requests/decommission.h"

#include "cluster/requests/handlers.h"
#include "cluster/state/events.h"
#include "cluster/state/executor.h"
#include "cluster/state/host.h"

static void record_change(struct worker *worker, enum event_kind kind, const char *condition)
{
    const char *id = worker->description->id;
    log_event(worker->peer.cluster, kind, id, "worker %s is %s", id, condition);
    worker_mark_dirty(worker);
    worker_update_offer(worker);
}

void on_worker_stopping(const struct request *request)
{
    struct worker *worker = worker_on_link(request->cluster, request->link);
    if (!worker)
        return;
    worker->stopping = true;
    record_change(worker, EVENT_WORKER_STOPPING, "stopping");
}

void decommission_worker(struct worker *worker)
{
    worker_send(worker, PB(DecommissionWorker));
    if (worker->decommissioned)
        return;
    worker->decommissioned = true;
    g_free(worker->decommissioned_by);
    worker->decommissioned_by = g_strdup(ordered_by(worker->peer.cluster));
    record_change(worker, EVENT_WORKER_DECOMMISSIONED, "DECOMMISSIONED");
    FOR_EACH (struct booking, booking, &worker->bookings) {
        if (booking->app)
            executor_on_decommissioned(booking);
    }
}

void on_worker_decommissioning(const struct request *request)
{
    struct worker *worker = worker_on_link(request->cluster, request->link);
    if (!worker || worker->decommissioned)
        return;
    decommission_worker(worker);

    /* A stock worker silently drops the launches that were on their way when it sent this. It
     * answers MasterChanged with its list of processes, which shows us which those were. */
    peer_send_master_changed(&worker->peer);
}

/* ---- An operator's order ---- */

struct postponed {
    char *worker_id;
    struct sender *sender;
};

static void postponed_free(void *data)
{
    struct postponed *postponed = data;
    g_free(postponed->worker_id);
    sender_unref(postponed->sender);
    g_free(postponed);
}

static int64_t cost_us(const struct worker *worker)
{
    return (1 + (int64_t)worker->bookings.length / 2) * CHANGE_US;
}

bool decommission_workers_on_hosts(struct cluster *cluster, char *const *hosts, size_t count)
{
    bool matched = false;
    int64_t spent_us = 0;
    for (size_t i = 0; i < count; i++) {
        FOR_EACH (struct worker, worker, workers_on_host(cluster, hosts[i])) {
            if (worker->dead)
                continue;
            matched = true;
            if (spent_us < STEP_ALLOWANCE_US) {
                spent_us += cost_us(worker);
                decommission_worker(worker);
                continue;
            }
            struct postponed later = {g_strdup(worker->peer.id), order_postpone(cluster)};
            g_queue_push_tail(&cluster->to_decommission, g_memdup2(&later, sizeof later));
        }
    }
    return matched;
}

bool continue_decommissioning(struct cluster *cluster)
{
    while (cluster->to_decommission.length > 0 && step_allows(&cluster->backlog, 0)) {
        struct postponed *next = g_queue_pop_head(&cluster->to_decommission);
        struct worker *worker = worker_find(cluster, next->worker_id);
        if (worker && !worker->dead) {
            step_spend(&cluster->backlog, cost_us(worker));
            order_resume(cluster, next->sender);
            decommission_worker(worker);
            order_end(cluster);
        }
        postponed_free(next);
    }
    return cluster->to_decommission.length == 0;
}

void forget_decommissioning(struct cluster *cluster)
{
    g_queue_clear_full(&cluster->to_decommission, postponed_free);
}
