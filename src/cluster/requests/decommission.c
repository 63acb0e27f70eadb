#include "cluster/requests/decommission.h"

#include "cluster/state/executor.h"

static void note(struct worker *worker, enum event_kind kind, const char *condition)
{
    const char *id = worker->description->id;
    log_event(worker->peer.cluster, kind, id, "worker %s is %s", id, condition);
    mark_dirty(worker->peer.cluster, FOLDER_WORKERS, id);
    worker_update_offer(worker);
}

void retirement_on_stopping(const struct request *request)
{
    struct worker *worker = worker_on_link(request);
    if (!worker)
        return;
    worker->stopping = true;
    note(worker, EVENT_WORKER_STOPPING, "stopping");
}

void decommission_worker(struct worker *worker)
{
    send_after_commit(worker->peer.cluster, worker->peer.link, PB(DecommissionWorker));
    if (worker->decommissioned)
        return;
    worker->decommissioned = true;
    note(worker, EVENT_WORKER_DECOMMISSIONED, "DECOMMISSIONED");
    FOR_EACH (struct booking, booking, &worker->bookings) {
        if (booking->app)
            executor_on_decommissioned(booking);
    }
}

void retirement_on_decommissioning(const struct request *request)
{
    struct worker *worker = worker_on_link(request);
    if (!worker || worker->decommissioned)
        return;
    decommission_worker(worker);
    /* A stock worker has dropped the launches that crossed its notice. Its list will show which. */
    peer_remind(&worker->peer);
}

void retirement_on_hosts(const struct request *request,
                         const Fs__DecommissionWorkersOnHosts *message)
{
    bool matched = false;
    FOR_EACH (struct worker, worker, &request->cluster->workers) {
        const char *host = worker->description->endpoint->host;
        for (size_t i = 0; !worker->dead && i < message->n_hosts; i++) {
            if (g_ascii_strcasecmp(message->hosts[i], host) == 0) {
                decommission_worker(worker);
                matched = true;
            }
        }
    }
    reply_after_commit(request, PB(Answer, .success = matched,
                                   .message = matched ? NULL : "no worker is on those hosts"));
}

void retirement_on_drain(const struct request *request, const Fs__RequestDrain *message)
{
    struct worker *worker = worker_find(request->cluster, message->worker_id);
    if (!worker || worker->dead) {
        reply_after_commit(request, PB(Answer, .message = "that worker is dead or does not exist"));
        return;
    }
    if (worker->drained != (bool)message->drained) {
        worker->drained = message->drained;
        note(worker, worker->drained ? EVENT_WORKER_DRAINED : EVENT_WORKER_UNDRAINED,
             worker->drained ? "drained" : "no longer drained");
    }
    reply_after_commit(request, PB(Answer, .success = true));
}
