#include "agent/agent.h"

#include "base/address.h"
#include "base/agenda.h"
#include "base/collections.h"

enum {
    FIRST_RESTART_MS = 1000,
    LONGEST_RESTART_MS = 60 * 1000,
    HEALTHY_RUN_MS = 5000, /* a supervised driver that ran this long starts its pauses afresh */
    FAREWELL_MS = 1000,
    REGISTER_AGAIN_MS = 10 * 1000,
};

/* A process that we were told to run, until its end is acknowledged. */
struct job {
    struct agent *agent;
    Fs__Process *process;
    struct roster_entry *entry; /* NULL once it has ended */
    bool on_machine;            /* the runner owes us its end */
    bool kill_ordered;
    int64_t started_ms;

    /* Supervised drivers only */
    GBytes *order;
    unsigned restarts;
    Fs__ProcessStatus *last_end;
    struct timer restart;

    GList node;
};

struct agent {
    const Fs__WorkerDescription *self;
    struct agent_effects *effects;
    GPtrArray *masters;
    struct follower *follower;
    int64_t now_ms;
    struct agenda agenda;

    uint64_t serial; /* of the last registration */
    bool registered;
    int64_t heartbeat_ms;
    struct timer heartbeat;
    struct timer register_again;

    GQueue jobs;
    GHashTable *jobs_by_id;
    unsigned jobs_on_machine;
    GHashTable *app_ids; /* of apps that have files here */
    struct roster roster;

    bool decommissioned;
    bool stopping;
    struct timer farewell; /* how long a leader has to acknowledge the last ends */
};

void chore_free(struct chore *chore)
{
    pb_free(chore->id);
    g_bytes_unref(chore->order);
    g_free(chore);
}

static void add_chore(struct agent *agent, enum chore_kind kind, const Fs__ProcessId *id,
                      GBytes *order)
{
    struct chore *chore = g_new(struct chore, 1);
    *chore = (struct chore){kind, pb_copy(id), order ? g_bytes_ref(order) : NULL};
    g_queue_push_tail(&agent->effects->chores, chore);
}

static void after(struct agent *agent, int64_t delay_ms, struct timer *timer, void (*fire)(void *),
                  void *owner)
{
    timer_set(timer, &agent->agenda, agent->now_ms + delay_ms, fire, owner);
}

/* ---- Jobs ---- */

static void job_free(struct job *job)
{
    g_hash_table_remove(job->agent->jobs_by_id, job->process->id);
    g_queue_unlink(&job->agent->jobs, &job->node);
    timer_cancel(&job->restart);
    pb_free(job->last_end);
    g_bytes_unref(job->order);
    pb_free(job->process);
    g_free(job);
}

static void report(struct job *job, const Fs__ProcessStatus *status)
{
    Fs__Process *process = job->process;
    g_autoptr(Fs__ProcessStatus) before = process->status;
    process->status = pb_copy(status);
    if (process_has_ended(status))
        process->status->ran_ms = MAX(job->agent->now_ms - job->started_ms, 1);
    roster_update(&job->agent->roster, job->entry, status);
    if (process_has_ended(status))
        job->entry = NULL;
    g_info("%s %s/%u is %s%s%s", process->id->driver ? "driver" : "executor", process->id->owner,
           process->id->number, PB_STATE_NAME(process_state, status->state),
           *process->status->message ? ": " : "", process->status->message);

    const void *as_driver = PB(DriverStateChanged, .id = process->id, .status = process->status);
    const void *as_executor =
        PB(ExecutorStateChanged, .id = process->id, .status = process->status);
    follower_send(job->agent->follower, process->id->driver ? as_driver : as_executor, 0);
}

/* Reports an end that we brought about. @last is how the process ended, if it ever started. */
static void report_stopped(struct job *job, const Fs__ProcessStatus *last)
{
    Fs__ProcessStatus *status = PB(
        ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_LOST, .message = "the worker stopped",
        .exit_code_known = last && last->exit_code_known, .exit_code = last ? last->exit_code : 0);
    if (job->kill_ordered) {
        status->state = FS__PROCESS_STATE__PROCESS_KILLED;
        status->message = "killed on the leader's order";
    }
    report(job, status);
}

static void start(struct job *job, GBytes *order)
{
    job->on_machine = true;
    job->agent->jobs_on_machine++;
    job->started_ms = job->agent->now_ms;
    add_chore(job->agent, CHORE_LAUNCH, job->process->id, order);
}

static void restart(void *owner)
{
    struct job *job = owner;
    start(job, job->order);
}

static void launch(struct agent *agent, const Fs__Process *process, GBytes *order, bool supervise)
{
    if (g_hash_table_contains(agent->jobs_by_id, process->id))
        return;
    struct job *job = g_new(struct job, 1);
    *job = (struct job){
        .agent = agent,
        .process = pb_copy(process),
        .entry = roster_add(&agent->roster, process, order),
        .started_ms = agent->now_ms,
        .order = supervise ? g_bytes_ref(order) : NULL,
    };
    queue_append(&agent->jobs, &job->node, job);
    g_hash_table_insert(agent->jobs_by_id, job->process->id, job);
    if (agent->stopping) {
        report_stopped(job, NULL);
        return;
    }
    if (!process->id->driver)
        string_set_add(agent->app_ids, process->id->owner);
    start(job, order);
}

static void stop(struct job *job)
{
    if (job->on_machine) {
        add_chore(job->agent, CHORE_KILL, job->process->id, NULL);
    } else if (timer_is_set(&job->restart)) {
        timer_cancel(&job->restart);
        report_stopped(job, job->last_end);
    }
}

static void supervise(struct job *job, const Fs__ProcessStatus *end)
{
    struct agent *agent = job->agent;
    if (agent->now_ms - job->started_ms > HEALTHY_RUN_MS)
        job->restarts = 0;
    int64_t pause_ms = backoff_ms(job->restarts++, FIRST_RESTART_MS, LONGEST_RESTART_MS);
    g_info("driver %s exited with code %d, and starts again in %" G_GINT64_FORMAT " ms",
           job->process->id->owner, end->exit_code, pause_ms);
    pb_free(job->last_end);
    job->last_end = pb_copy(end);
    after(agent, pause_ms, &job->restart, restart, job);
}

static void give_up_waiting(void *agent G_GNUC_UNUSED)
{
    g_warning("stopping before a leader has heard how all processes ended");
}

static void begin_farewell(struct agent *agent)
{
    if (agent->stopping && agent->jobs_on_machine == 0)
        after(agent, FAREWELL_MS, &agent->farewell, give_up_waiting, agent);
}

void agent_on_process(struct agent *agent, int64_t now_ms, const Fs__ProcessId *id,
                      const Fs__ProcessStatus *status)
{
    agent->now_ms = now_ms;
    struct job *job = g_hash_table_lookup(agent->jobs_by_id, id);
    if (!process_has_ended(status)) {
        report(job, status);
        return;
    }
    job->on_machine = false;
    agent->jobs_on_machine--;
    bool failed = status->state == FS__PROCESS_STATE__PROCESS_EXITED && status->exit_code != 0;
    if (status->state == FS__PROCESS_STATE__PROCESS_KILLED)
        report_stopped(job, status->exit_code_known ? status : job->last_end);
    else if (failed && job->order)
        supervise(job, status);
    else
        report(job, status);
    begin_farewell(agent);
}

/* ---- The leader ---- */

static void send_registration(void *owner)
{
    struct agent *agent = owner;
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    FOR_EACH (struct job, job, &agent->jobs)
        g_ptr_array_add(processes, job->process);
    unsigned app_count;
    g_autofree char **app_ids = (char **)g_hash_table_get_keys_as_array(agent->app_ids, &app_count);
    timer_cancel(&agent->register_again);
    follower_send(agent->follower,
                  PB(RegisterWorker, .description = (Fs__WorkerDescription *)agent->self,
                     .serial = ++agent->serial, PB_ARRAY(processes, processes),
                     .n_app_ids = app_count, .app_ids = app_ids, .stopping = agent->stopping,
                     .decommissioned = agent->decommissioned),
                  0);
}

static void beat(void *owner)
{
    struct agent *agent = owner;
    follower_send(agent->follower, PB(Heartbeat, .worker_id = agent->self->id), 0);
    after(agent, agent->heartbeat_ms, &agent->heartbeat, beat, agent);
}

static void on_registered(struct agent *agent, const Fs__RegisteredWorker *registered)
{
    g_info("registered with the leader at %s, as %s",
           follower_leader(agent->follower)->master_changed->url, agent->self->id);
    agent->registered = true;
    agent->heartbeat_ms = CLAMP(registered->heartbeat_ms, 1, agent->heartbeat_ms);
    beat(agent);
}

static void on_kill(struct agent *agent, const Fs__ProcessId *id)
{
    struct job *job = g_hash_table_lookup(agent->jobs_by_id, id);
    if (!job || job->kill_ordered)
        return;
    job->kill_ordered = true;
    stop(job);
}

static void on_end_acknowledged(struct agent *agent, const Fs__ProcessId *id)
{
    struct job *job = g_hash_table_lookup(agent->jobs_by_id, id);
    if (job && !job->on_machine && !timer_is_set(&job->restart))
        job_free(job);
}

static void on_app_finished(struct agent *agent, char *app_id)
{
    if (g_hash_table_remove(agent->app_ids, app_id))
        add_chore(agent, CHORE_RELEASE_APP, PB(ProcessId, .owner = app_id), NULL);
}

static void decommission(struct agent *agent)
{
    if (!agent->decommissioned)
        g_info("worker %s is decommissioned: it takes no new work", agent->self->id);
    agent->decommissioned = true;
}

static void obey(struct agent *agent, const Fs__Message *message, GBytes *packed)
{
    switch (message->body_case) {
    case FS__MESSAGE__BODY_MASTER_CHANGED:
        agent->registered = false;
        send_registration(agent);
        break;
    case FS__MESSAGE__BODY_REGISTERED_WORKER:
        on_registered(agent, message->registered_worker);
        break;
    case FS__MESSAGE__BODY_REGISTER_WORKER_FAILED:
        g_warning("the leader refuses this worker: %s", message->register_worker_failed->message);
        agent->registered = false;
        after(agent, REGISTER_AGAIN_MS, &agent->register_again, send_registration, agent);
        break;
    case FS__MESSAGE__BODY_LAUNCH_EXECUTOR:
        launch(agent, message->launch_executor->process, packed, false);
        break;
    case FS__MESSAGE__BODY_LAUNCH_DRIVER:
        launch(agent, message->launch_driver->process, packed,
               message->launch_driver->description->supervise);
        break;
    case FS__MESSAGE__BODY_KILL_EXECUTOR:
        on_kill(agent, message->kill_executor->id);
        break;
    case FS__MESSAGE__BODY_KILL_DRIVER:
        on_kill(agent, message->kill_driver->id);
        break;
    case FS__MESSAGE__BODY_END_ACKNOWLEDGED:
        on_end_acknowledged(agent, message->end_acknowledged->id);
        break;
    case FS__MESSAGE__BODY_APPLICATION_FINISHED:
        on_app_finished(agent, message->application_finished->app_id);
        break;
    case FS__MESSAGE__BODY_DECOMMISSION_WORKER:
        decommission(agent);
        break;
    default:
        g_warning("ignoring %s, which a worker does not serve", message_name(message));
    }
}

/* A leader dials us and says Hello, to learn whether our address leads to this process. */
static void answer_probe(struct agent *agent, const struct link_event *event)
{
    g_autoptr(Fs__Message) message = PB_UNPACK(Message, event->message, NULL);
    if (message && message->body_case == FS__MESSAGE__BODY_HELLO)
        traffic_send(&agent->effects->traffic, event->link,
                     message_pack(PB(Hello, .process_id = agent->self->process_id), 0, NULL));
}

void agent_on_link(struct agent *agent, int64_t now_ms, const struct link_event *event)
{
    agent->now_ms = now_ms;
    if (event->kind == LINK_MESSAGE && !link_was_dialled(event->link)) {
        answer_probe(agent, event);
        return;
    }

    bool had_leader = follower_leader(agent->follower) != NULL;
    g_autoptr(Fs__Message) message = follower_on_link(agent->follower, now_ms, event);
    if (message)
        obey(agent, message, event->message);
    else if (had_leader && !follower_leader(agent->follower))
        g_info("lost the leader; all processes go on");
}

/* ---- Life cycle ---- */

struct agent *agent_new(const struct settings *settings, const Fs__WorkerDescription *self,
                        struct agent_effects *effects)
{
    struct agent *agent = g_new(struct agent, 1);
    *agent = (struct agent){
        .self = self,
        .effects = effects,
        .masters = address_parse_masters(settings->master_url, NULL),
        .heartbeat_ms = MAX(settings->worker_timeout_ms / 4, 1),
        .jobs_by_id = g_hash_table_new(process_id_hash, process_id_equal),
        .app_ids = string_set_new(),
    };
    agenda_init(&agent->agenda);
    roster_init(&agent->roster, settings);
    agent->follower = follower_new(agent->masters, &effects->traffic);
    return agent;
}

void agent_free(struct agent *agent)
{
    FOR_EACH (struct job, job, &agent->jobs)
        job_free(job);
    roster_clear(&agent->roster);
    g_hash_table_unref(agent->app_ids);
    g_hash_table_unref(agent->jobs_by_id);
    agenda_clear(&agent->agenda);
    follower_free(agent->follower);
    g_ptr_array_unref(agent->masters);
    traffic_clear(&agent->effects->traffic);
    g_queue_clear_full(&agent->effects->chores, (GDestroyNotify)chore_free);
    g_free(agent);
}

void agent_on_time(struct agent *agent, int64_t now_ms)
{
    agent->now_ms = now_ms;
    follower_on_time(agent->follower, now_ms);
    agenda_run(&agent->agenda, now_ms);
}

int64_t agent_deadline_ms(const struct agent *agent)
{
    return MIN(follower_deadline_ms(agent->follower), agenda_deadline_ms(&agent->agenda));
}

void agent_decommission(struct agent *agent)
{
    decommission(agent);
    follower_send(agent->follower, PB(WorkerDecommissioning), 0);
}

void agent_stop(struct agent *agent, int64_t now_ms)
{
    if (agent->stopping)
        return;
    agent->now_ms = now_ms;
    agent->stopping = true;
    follower_send(agent->follower, PB(WorkerStopping), 0);
    FOR_EACH (struct job, job, &agent->jobs)
        stop(job);
    begin_farewell(agent);
}

bool agent_has_stopped(const struct agent *agent)
{
    return agent->stopping && agent->jobs_on_machine == 0 &&
           (agent->jobs.length == 0 || !timer_is_set(&agent->farewell));
}

struct agent_view agent_view(const struct agent *agent)
{
    const Fs__Message *leader = agent->registered ? follower_leader(agent->follower) : NULL;
    return (struct agent_view){leader ? leader->master_changed : NULL, agent->decommissioned,
                               agent->stopping, &agent->roster};
}

GStrv agent_tenants(const struct agent *agent)
{
    g_autoptr(GStrvBuilder) ids = g_strv_builder_new();
    g_autofree void **app_ids = g_hash_table_get_keys_as_array(agent->app_ids, NULL);
    g_strv_builder_addv(ids, (const char **)app_ids);
    FOR_EACH (struct job, job, &agent->jobs)
        g_strv_builder_add(ids, job->process->id->owner);
    return g_strv_builder_end(ids);
}
