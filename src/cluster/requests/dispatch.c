#include "cluster/requests/dispatch.h"

#include "cluster/requests/decommission.h"
#include "cluster/requests/details.h"
#include "cluster/requests/register_application.h"
#include "cluster/requests/register_worker.h"
#include "cluster/state/app.h"
#include "cluster/state/driver.h"

/* Each of these returns false for a message of another kind of peer. */

static bool from_worker(const struct request *request, const Fs__Message *message)
{
    switch (message->body_case) {
    case FS__MESSAGE__BODY_REGISTER_WORKER:
        roll_call_on_register(request, message->register_worker);
        return true;
    case FS__MESSAGE__BODY_WORKER_LATEST_STATE: {
        const Fs__WorkerLatestState *list = message->worker_latest_state;
        roll_call_on_stock_list(request, list->worker_id, list->processes, list->n_processes);
        return true;
    }
    case FS__MESSAGE__BODY_WORKER_SCHEDULER_STATE_RESPONSE: {
        const Fs__WorkerSchedulerStateResponse *list = message->worker_scheduler_state_response;
        roll_call_on_stock_list(request, list->worker_id, list->processes, list->n_processes);
        return true;
    }
    case FS__MESSAGE__BODY_HEARTBEAT:
        worker_on_heartbeat(request, message->heartbeat);
        return true;
    case FS__MESSAGE__BODY_EXECUTOR_STATE_CHANGED:
        worker_on_report(request, message->executor_state_changed->id,
                         message->executor_state_changed->status);
        return true;
    case FS__MESSAGE__BODY_DRIVER_STATE_CHANGED:
        worker_on_report(request, message->driver_state_changed->id,
                         message->driver_state_changed->status);
        return true;
    case FS__MESSAGE__BODY_WORKER_STOPPING:
        retirement_on_stopping(request);
        return true;
    case FS__MESSAGE__BODY_WORKER_DECOMMISSIONING:
        retirement_on_decommissioning(request);
        return true;
    default:
        return false;
    }
}

static bool from_app(const struct request *request, const Fs__Message *message)
{
    switch (message->body_case) {
    case FS__MESSAGE__BODY_REGISTER_APPLICATION:
        registration_on_request(request, message->register_application);
        return true;
    case FS__MESSAGE__BODY_MASTER_CHANGE_ACKNOWLEDGED:
        registration_on_return(request, message->master_change_acknowledged);
        return true;
    case FS__MESSAGE__BODY_REQUEST_EXECUTORS:
        app_on_request_executors(request, message->request_executors);
        return true;
    case FS__MESSAGE__BODY_KILL_EXECUTORS:
        app_on_kill_executors(request, message->kill_executors);
        return true;
    case FS__MESSAGE__BODY_END_ACKNOWLEDGED:
        app_on_end_acknowledged(request, message->end_acknowledged);
        return true;
    case FS__MESSAGE__BODY_UNREGISTER_APPLICATION:
        app_on_unregister(request, message->unregister_application);
        return true;
    default:
        return false;
    }
}

static bool from_operator(const struct request *request, const Fs__Message *message)
{
    switch (message->body_case) {
    case FS__MESSAGE__BODY_REQUEST_SUBMIT_DRIVER:
        driver_on_submit(request, message->request_submit_driver);
        return true;
    case FS__MESSAGE__BODY_REQUEST_KILL_DRIVER:
        driver_on_kill(request, message->request_kill_driver);
        return true;
    case FS__MESSAGE__BODY_REQUEST_DRIVER_STATUS:
        driver_on_status(request, message->request_driver_status);
        return true;
    case FS__MESSAGE__BODY_REQUEST_KILL_ALL_DRIVERS:
        driver_on_kill_all(request);
        return true;
    case FS__MESSAGE__BODY_REQUEST_KILL_APPLICATION:
        app_on_kill(request, message->request_kill_application);
        return true;
    case FS__MESSAGE__BODY_REQUEST_CLEAR_HISTORY:
        history_forget_all(request->cluster);
        reply_after_commit(request, PB(Answer, .success = true));
        return true;
    case FS__MESSAGE__BODY_DECOMMISSION_WORKERS_ON_HOSTS:
        retirement_on_hosts(request, message->decommission_workers_on_hosts);
        return true;
    case FS__MESSAGE__BODY_REQUEST_DRAIN:
        retirement_on_drain(request, message->request_drain);
        return true;
    case FS__MESSAGE__BODY_REQUEST_DETAILS:
        details_on_request(request, message->request_details);
        return true;
    case FS__MESSAGE__BODY_REQUEST_EVENTS:
        on_request_events(request, message->request_events);
        return true;
    default:
        return false;
    }
}

void dispatch(struct cluster *cluster, link_id link, const Fs__Message *message)
{
    const struct request *request = &(struct request){cluster, link, message->request_id};
    if (from_worker(request, message) || from_app(request, message) ||
        from_operator(request, message))
        return;
    g_warning("ignoring %s, which a master does not serve", message_name(message));
    if (request->id != 0)
        reply_at_once(request, PB(Answer, .message = "this master does not serve that request"));
}
