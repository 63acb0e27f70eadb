#include "actors/spark_worker.h"

#include "actors/processes.h"
#include "actors/spark_peer.h"
#include "actors/workload.h"
#include "base/error.h"
#include "world/network.h"

enum {
    RETRIES = 16,
    LONGEST_STOP_MS = 1000,
};

struct spark_worker {
    struct spark_peer peer;
    struct processes processes;
    bool connected;
    bool decommissioned;
    unsigned retries;
    struct alarm retry;
    struct alarm exit;
    struct alarm watch; /* the operator's, until the heartbeats start */

    /* The newest leader that has spoken, and on which link. Only the oracle uses these. */
    uint64_t newest_epoch;
    link_id newest_link;
    link_id left_link; /* the link that was the newest before */
};

static Fs__WorkerDescription *description(const struct spark_worker *worker)
{
    return worker->processes.worker->description;
}

static Fs__ProcessId without_placement(const Fs__ProcessId *id)
{
    Fs__ProcessId plain = *id;
    plain.number = id->driver ? 0 : id->number;
    return plain;
}

/* ---- Finding a master ---- */

static void retry_later(struct spark_worker *worker)
{
    alarm_set_in(&worker->retry, worker->peer.node.world->scenario.spark_retry_ms / 2);
}

static void register_anew(struct spark_worker *worker)
{
    worker->connected = false;
    if (alarm_is_set(&worker->retry))
        return;
    worker->retries = 0;
    spark_peer_dial_all(&worker->peer, PB(RegisterWorker, .description = description(worker)));
    retry_later(worker);
}

static void retry(void *owner)
{
    struct spark_worker *worker = owner;
    Fs__RegisterWorker *registration = PB(RegisterWorker, .description = description(worker));
    if (worker->retries++ == RETRIES) {
        node_end(&worker->peer.node, "no master has answered");
        return;
    }
    if (worker->peer.master != NO_LINK)
        spark_peer_dial(&worker->peer, worker->peer.master_number, registration);
    else
        spark_peer_dial_all(&worker->peer, registration);
    retry_later(worker);
}

static void send_heartbeat(struct node *node)
{
    struct spark_worker *worker = (struct spark_worker *)node;
    if (worker->connected)
        spark_peer_send(&worker->peer, PB(Heartbeat, .worker_id = description(worker)->id), 0);
    alarm_set_in(&node->wake, node->world->scenario.worker_settings->worker_timeout_ms / 4);
}

/* Drivers are listed without their cores and memory. */
static GPtrArray *list_processes(const struct spark_worker *worker)
{
    GPtrArray *list = g_ptr_array_new_with_free_func(pb_free);
    FOR_EACH_VALUE (struct run, run, worker->processes.worker->runs) {
        Fs__ProcessId id = without_placement(run->process->id);
        Fs__Allocation allocation = *run->process->allocation;
        if (id.driver)
            allocation.cores = allocation.memory_mb = 0;
        Fs__ProcessStatus *status = PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_RUNNING);
        g_ptr_array_add(list,
                        pb_copy(PB(Process, .id = &id, .allocation = &allocation,
                                   .profile_id = run->process->profile_id, .status = status)));
    }
    return list;
}

/* [A decommission can lapse]: a stock worker announces it only once, and drops every launch from
 * then on. A leader that missed the notice cannot find out, so the operator stops the worker. */
static void shut_down_unless_confirmed(struct spark_worker *worker)
{
    if (!alarm_is_set(&worker->exit))
        alarm_set_in(&worker->exit, worker->peer.node.world->scenario.spark_retry_ms);
}

/* [A stock worker that has sent no heartbeat yet] cannot notice that its link has died. If it was
 * given up meanwhile, nobody dials it either, so the operator restarts it. */
static void restart_if_stranded(void *owner)
{
    struct spark_worker *worker = owner;
    struct node *node = &worker->peer.node;
    if (alarm_is_set(&node->wake))
        return;
    if (worker->connected && !worker->processes.worker->stored_alive &&
        !network_peer(node, worker->peer.master))
        node_end(node, "its operator restarts it");
    else
        alarm_set_in(&worker->watch, node->world->scenario.retransmission_ms);
}

/* A leader returns to an older link only if the worker registers on it. So a MasterChanged on the
 * older link is a late one, and is not noted. */
static void note_newest(struct spark_worker *worker, link_id link, const Fs__Message *message)
{
    if (message->epoch->counter < worker->newest_epoch ||
        (link == worker->left_link && message->body_case == FS__MESSAGE__BODY_MASTER_CHANGED))
        return;
    if (link != worker->newest_link)
        worker->left_link = worker->newest_link;
    worker->newest_epoch = message->epoch->counter;
    worker->newest_link = link;
}

static void change_master(struct spark_worker *worker, link_id link, const Fs__Message *message)
{
    spark_peer_follow(&worker->peer, link);
    worker->connected = true;
    alarm_cancel(&worker->retry);
    note_newest(worker, link, message);

    g_autoptr(GPtrArray) list = list_processes(worker);
    char *id = description(worker)->id;
    if (message->body_case == FS__MESSAGE__BODY_MASTER_CHANGED) {
        spark_peer_send(
            &worker->peer,
            PB(WorkerSchedulerStateResponse, .worker_id = id, PB_ARRAY(processes, list)), 0);
        return;
    }
    spark_peer_send(&worker->peer,
                    PB(WorkerLatestState, .worker_id = id, PB_ARRAY(processes, list)), 0);
    if (worker->decommissioned && !message->registered_worker->duplicate)
        shut_down_unless_confirmed(worker);
    /* Nothing but RegisteredWorker starts the heartbeats. */
    if (!alarm_is_set(&worker->peer.node.wake))
        send_heartbeat(&worker->peer.node);
}

/* ---- Processes ---- */

static void on_process(struct node *node, const Fs__ProcessId *id, const Fs__ProcessStatus *status)
{
    struct spark_worker *worker = (struct spark_worker *)node;
    Fs__ProcessId plain = without_placement(id);
    Fs__ProcessStatus *told = (Fs__ProcessStatus *)status;
    if (!id->driver)
        spark_peer_send(&worker->peer, PB(ExecutorStateChanged, .id = &plain, .status = told), 1);
    else if (process_has_ended(status))
        spark_peer_send(&worker->peer, PB(DriverStateChanged, .id = &plain, .status = told), 0);
}

/* Kills whatever has @id, or all if that is NULL. */
static void kill_matching(struct spark_worker *worker, const Fs__ProcessId *id)
{
    FOR_EACH_VALUE (struct run, run, worker->processes.worker->runs) {
        const Fs__ProcessId *own = run->process->id;
        if (!id || process_id_equal(id, own) || (id->driver && g_str_equal(id->owner, own->owner)))
            processes_kill(&worker->processes, own);
    }
}

static void obey(struct spark_worker *worker, link_id link, const Fs__Message *message)
{
    const struct node *node = &worker->peer.node;
    bool from_master =
        network_far_machine(node, link) == node->world->machines->pdata[worker->peer.master_number];
    bool late = link != worker->newest_link;
    switch (message->body_case) {
    case FS__MESSAGE__BODY_MASTER_CHANGED:
    case FS__MESSAGE__BODY_REGISTERED_WORKER:
        change_master(worker, link, message);
        break;
    case FS__MESSAGE__BODY_RECONNECT_WORKER:
        register_anew(worker);
        break;
    case FS__MESSAGE__BODY_LAUNCH_EXECUTOR:
        if (from_master && !worker->decommissioned)
            processes_launch(&worker->processes, message, late);
        break;
    case FS__MESSAGE__BODY_LAUNCH_DRIVER:
        processes_launch(&worker->processes, message, late);
        break;
    case FS__MESSAGE__BODY_KILL_EXECUTOR:
        if (from_master)
            kill_matching(worker, message->kill_executor->id);
        break;
    case FS__MESSAGE__BODY_KILL_DRIVER:
        kill_matching(worker, message->kill_driver->id);
        break;
    case FS__MESSAGE__BODY_DECOMMISSION_WORKER:
        worker->decommissioned = true;
        if (!late && !worker->processes.worker->stopping)
            alarm_cancel(&worker->exit);
        break;
    default:
        break;
    }
}

static void on_link(struct node *node, const struct link_event *event)
{
    struct spark_worker *worker = (struct spark_worker *)node;
    g_autoptr(Fs__Message) message = spark_peer_on_link(&worker->peer, event);
    if (message)
        obey(worker, event->link, message);
    else if (event->kind == LINK_CLOSED && event->link == worker->peer.master)
        register_anew(worker);
}

/* ---- The process ---- */

static void stop(void *node)
{
    node_end(node, "it has stopped");
}

/* A stock worker does not say that it is stopping. It kills its processes, and may exit before it
 * has reported their ends. */
static void on_sigterm(struct node *node)
{
    struct spark_worker *worker = (struct spark_worker *)node;
    worker->processes.worker->stopping = true;
    kill_matching(worker, NULL);
    alarm_set_in(&worker->exit, rng_magnitude(&node->world->rng, LONGEST_STOP_MS));
}

static void on_user_action(struct node *node)
{
    struct spark_worker *worker = (struct spark_worker *)node;
    if (!workload_sends_sigpwr(worker->processes.worker))
        return;
    worker->decommissioned = true;
    spark_peer_send(&worker->peer, PB(WorkerDecommissioning), 0);
    shut_down_unless_confirmed(worker);
}

static void on_end(struct node *node)
{
    struct spark_worker *worker = (struct spark_worker *)node;
    alarm_cancel(&worker->retry);
    alarm_cancel(&worker->exit);
    alarm_cancel(&worker->watch);
    processes_clear(&worker->processes);
}

static bool is_settled(const struct node *node, const struct node *leader, GError **error)
{
    const struct spark_worker *worker = (const struct spark_worker *)node;
    if (!worker->connected || !alarm_is_set(&node->wake) || alarm_is_set(&worker->exit))
        return fail_with(error, "%s sends no heartbeats, or will stop", node->machine->name);
    return spark_peer_follows(&worker->peer, leader, error);
}

void spark_worker_start(struct machine *machine)
{
    static const struct node_class class = {on_link,        send_heartbeat, on_sigterm,      on_end,
                                            on_user_action, is_settled,     .is_spark = true};
    struct world *world = machine->world;
    struct spark_worker *worker = WORLD_NEW(world, struct spark_worker);
    struct node *node = &worker->peer.node;
    node_start(node, &class, machine, workload_port(world));
    worker->retry = world_alarm(world, node, retry, worker);
    worker->exit = world_alarm(world, node, stop, node);
    worker->watch = world_alarm(world, node, restart_if_stranded, worker);
    restart_if_stranded(worker);
    g_autofree char *id = g_strdup_printf(STOCK_ID_PREFIX "%u", world->ledger->workers->len + 1);
    processes_init(&worker->processes, node, id, on_process);
    register_anew(worker);
}
