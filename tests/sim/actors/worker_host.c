#include "actors/worker_host.h"

#include <inttypes.h>

#include "actors/processes.h"
#include "actors/workload.h"
#include "agent/agent.h"
#include "base/error.h"
#include "world/network.h"
#include "world/trace.h"

struct worker_host {
    struct node node;
    struct processes processes;
    struct agent *agent;
    struct agent_effects effects;
    GPtrArray *apps_with_files; /* of struct entry */

    /* The model of the keeper */
    Fs__SavedAgent *saved;
    GQueue unread_reports; /* of Fs__Process */
    struct alarm gap_ends;
};

static bool runner_has(const struct worker_host *host, const Fs__ProcessId *id)
{
    FOR_EACH (Fs__Process, report, &host->unread_reports) {
        if (process_id_equal(report->id, id))
            return true;
    }
    FOR_EACH_VALUE (struct run, run, host->processes.worker->runs) {
        if (process_id_equal(run->process->id, id))
            return true;
    }
    return false;
}

static void launch(struct worker_host *host, const struct action *action)
{
    if (runner_has(host, action->id))
        return;
    g_autoptr(Fs__Message) order = PB_UNPACK(Message, action->order, NULL);
    processes_launch(&host->processes, order, false);
    struct entry *entry = ledger_entry(host->node.world, action->id->owner);
    if (!action->id->driver && !g_ptr_array_find(host->apps_with_files, entry, NULL))
        g_ptr_array_add(host->apps_with_files, entry);
}

static void carry_out(struct worker_host *host)
{
    network_carry_out(&host->node, &host->effects.traffic);
    struct action *action;
    while ((action = g_queue_pop_head(&host->effects.actions))) {
        if (action->kind == ACTION_LAUNCH)
            launch(host, action);
        else if (action->kind == ACTION_KILL)
            processes_kill(&host->processes, action->id);
        else if (action->kind == ACTION_CLEANUP_APP)
            g_ptr_array_remove(host->apps_with_files,
                               ledger_entry(host->node.world, action->id->owner));
        action_free(action);
    }
    if (host->effects.unsaved && host->processes.worker->description->orphan_timeout_ms > 0) {
        pb_free(host->saved);
        host->saved = agent_save(host->agent);
        host->effects.unsaved = false;
    }
    node_wake_at(&host->node, agent_deadline_ms(host->agent));
    if (agent_has_stopped(host->agent))
        node_end(&host->node, "it has stopped");
}

static void on_link(struct node *node, const struct link_event *event)
{
    struct worker_host *host = (struct worker_host *)node;
    if (event->kind == LINK_MESSAGE) {
        g_autoptr(Fs__Message) message = PB_UNPACK(Message, event->message, NULL);
        if (message->body_case == FS__MESSAGE__BODY_REGISTERED_WORKER)
            check_registered(host->processes.worker, message);
    }
    agent_on_link(host->agent, node_now(node).steady_ms, event);
    carry_out(host);
}

static void on_time(struct node *node)
{
    struct worker_host *host = (struct worker_host *)node;
    agent_on_time(host->agent, node_now(node).steady_ms);
    carry_out(host);
}

static void on_process(struct node *node, const Fs__ProcessId *id, const Fs__ProcessStatus *status)
{
    struct worker_host *host = (struct worker_host *)node;
    if (host->processes.worker->away) {
        Fs__Process report =
            *PB(Process, .id = (Fs__ProcessId *)id, .status = (Fs__ProcessStatus *)status);
        g_queue_push_tail(&host->unread_reports, pb_copy(&report));
        return;
    }
    agent_on_process(host->agent, node_now(node).steady_ms, id, status);
    carry_out(host);
}

static void on_sigterm(struct node *node)
{
    struct worker_host *host = (struct worker_host *)node;
    host->processes.worker->stopping = true;
    agent_stop(host->agent, node_now(node).steady_ms);
    carry_out(host);
}

static void on_reload(struct node *node)
{
    agent_on_reload(((struct worker_host *)node)->agent, node->world->scenario.worker_settings);
}

/* Its work folder breaks, or is mended. */
static void change_health(struct worker_host *host)
{
    Fs__WorkerDescription *description = host->processes.worker->description;
    Fs__WorkerDescription found = *description;
    found.launches_nothing = !description->launches_nothing;
    found.problem = found.launches_nothing ? "its disk is full" : "";
    TRACE(host->node.world, "finds that %s", *found.problem ? found.problem : "it can launch");
    worker_set_health(description, &found);
    agent_on_health(host->agent);
    carry_out(host);
}

static void on_user_action(struct node *node)
{
    struct worker_host *host = (struct worker_host *)node;
    if (host->processes.worker->description->launches_nothing || rng_one_in(&node->world->rng, 8)) {
        change_health(host);
        return;
    }
    if (workload_sends_sigpwr(host->processes.worker)) {
        agent_decommission(host->agent);
        carry_out(host);
    }
}

static void on_end(struct node *node)
{
    struct worker_host *host = (struct worker_host *)node;
    processes_clear(&host->processes);
    g_clear_pointer(&host->agent, agent_free);
    g_queue_clear_full(&host->unread_reports, pb_free);
    pb_free(host->saved);
}

/* ---- Restarts under running work ---- */

static void adopt(void *owner)
{
    struct worker_host *host = owner;
    struct node *node = &host->node;
    struct worker_facts *worker = host->processes.worker;
    TRACE(node->world, "adopts its work");
    node->alive = true;
    worker->away = false;
    worker->description->adoptions++;
    if (rng_one_in(&node->world->rng, 4))
        worker->description->capacity->cores = rng_between(&node->world->rng, 2, 8);
    host->agent =
        agent_new(node->world->scenario.worker_settings, worker->description, &host->effects);
    agent_adopt(host->agent, node_now(node).steady_ms, host->saved);
    carry_out(host);
    for (Fs__Process *report; (report = g_queue_pop_head(&host->unread_reports)); pb_free(report))
        on_process(node, report->id, report->status);
}

static void on_orphan_timeout(void *owner)
{
    struct worker_host *host = owner;
    host->processes.worker->away = false;
    node_end(&host->node, "its keeper's time is up");
}

void worker_host_restart(struct node *node, int64_t gap_ms)
{
    struct worker_host *host = (struct worker_host *)node;
    struct worker_facts *worker = host->processes.worker;
    int64_t timeout_ms = worker->description->orphan_timeout_ms;
    if (timeout_ms == 0 || worker->stopping) {
        node_end(node, "SIGKILL");
        return;
    }
    node->alive = false;
    alarm_cancel(&node->wake);
    network_close_all(node);
    g_clear_pointer(&host->agent, agent_free);
    ledger_note_restart(worker, gap_ms);
    host->gap_ends =
        world_alarm(node->world, node, gap_ms < timeout_ms ? adopt : on_orphan_timeout, host);
    alarm_set_in(&host->gap_ends, MIN(gap_ms, timeout_ms));
}

/* ---- The node ---- */

static bool is_settled(const struct node *node, const struct node *leader G_GNUC_UNUSED,
                       GError **error)
{
    const struct worker_host *host = (const struct worker_host *)node;
    FOR_EACH_VALUE (struct entry, app, host->apps_with_files) {
        if (!app->live)
            return fail_with(error, "%s keeps the files of %s", node->machine->name, app->id);
    }
    return !host->processes.worker->stopping ||
           fail_with(error, "%s has yet to stop", node->machine->name);
}

void worker_host_start(struct machine *machine)
{
    static const struct node_class class = {on_link,
                                            on_time,
                                            on_sigterm,
                                            on_end,
                                            on_user_action,
                                            .on_reload = on_reload,
                                            .is_settled = is_settled};
    struct world *world = machine->world;
    struct worker_host *host = WORLD_NEW(world, struct worker_host);
    node_start(&host->node, &class, machine, workload_port(world));
    host->apps_with_files = world_array(world);

    /* As in a real id, the time is in seconds: a quick restart keeps it. */
    g_autofree char *id =
        g_strdup_printf("worker-%" PRId64 "-%s-%u", node_now(&host->node).wall_ms / 1000 % 100000,
                        machine->name, host->node.port);
    processes_init(&host->processes, &host->node, id, on_process);
    host->processes.worker->description->orphan_timeout_ms =
        world->scenario.worker_settings->orphan_timeout_ms;
    host->effects.unsaved = true;
    host->agent = agent_new(world->scenario.worker_settings, host->processes.worker->description,
                            &host->effects);
    carry_out(host);
}
