/* The worker's decisions, told as what goes in and a trace of what comes out. */
#include "../unit.h"

#include "agent/agent.h"
#include "base/log.h"

#define AGENT_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
#define EXECUTOR(n) PB(ProcessId, .owner = "app", .number = (n))
#define DRIVER PB(ProcessId, .driver = true, .owner = "driver")
#define RUNNING PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_RUNNING)
#define ENDED(how, code)                                                                  \
    PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_##how, .exit_code_known = true, \
       .exit_code = (code))

struct bench {
    struct settings *settings;
    Fs__WorkerDescription *self;
    struct agent_effects effects;
    struct agent *agent;
    int64_t now_ms;
    link_id links[2]; /* to the two masters */
    unsigned leader;
    uint64_t epoch;
};

static void trace_process(GString *trace, const Fs__ProcessId *id, const Fs__ProcessStatus *status)
{
    g_string_append_printf(trace, " %s/%u", id->owner, id->number);
    if (status)
        g_string_append_printf(trace, "=%s", PB_STATE_NAME(process_state, status->state));
    if (status && status->exit_code_known)
        g_string_append_printf(trace, "(%d)", status->exit_code);
}

static void trace_message(GString *trace, const Fs__Message *message)
{
    g_string_append(trace, message_name(message));
    if (message->body_case == FS__MESSAGE__BODY_EXECUTOR_STATE_CHANGED)
        trace_process(trace, message->executor_state_changed->id,
                      message->executor_state_changed->status);
    if (message->body_case == FS__MESSAGE__BODY_DRIVER_STATE_CHANGED)
        trace_process(trace, message->driver_state_changed->id,
                      message->driver_state_changed->status);
    if (message->body_case != FS__MESSAGE__BODY_REGISTER_WORKER)
        return;
    const Fs__RegisterWorker *registration = message->register_worker;
    for (size_t i = 0; i < registration->n_processes; i++)
        trace_process(trace, registration->processes[i]->id, registration->processes[i]->status);
    for (size_t i = 0; i < registration->n_app_ids; i++)
        g_string_append_printf(trace, " +%s", registration->app_ids[i]);
    g_string_append(trace, registration->decommissioned ? " decommissioned" : "");
}

/* Takes the effects: the messages but for greetings and heartbeats, and then the chores. */
static char *take_trace(struct bench *bench)
{
    static const char *const chore_names[] = {
        [CHORE_LAUNCH] = "launch", [CHORE_KILL] = "kill", [CHORE_RELEASE_APP] = "release"};
    GString *trace = g_string_new(NULL);
    for (struct link_effect *effect; (effect = traffic_next(&bench->effects.traffic));) {
        if (effect->kind == LINK_DIAL)
            bench->links[effect->port - 1] = effect->link;
        g_autoptr(Fs__Message) message =
            effect->kind == LINK_SEND ? PB_UNPACK(Message, effect->bytes, NULL) : NULL;
        if (message && message->body_case != FS__MESSAGE__BODY_HELLO &&
            message->body_case != FS__MESSAGE__BODY_HEARTBEAT) {
            assert_int_equal(effect->link, bench->links[bench->leader]);
            g_string_append(trace, trace->len ? "; " : "");
            trace_message(trace, message);
        }
        link_effect_free(effect);
    }
    for (struct chore *chore; (chore = g_queue_pop_head(&bench->effects.chores));) {
        g_string_append_printf(trace, "%s%s", trace->len ? "; " : "", chore_names[chore->kind]);
        trace_process(trace, chore->id, NULL);
        chore_free(chore);
    }
    return g_string_free(trace, FALSE);
}

#define expect(bench, expected)                    \
    do {                                           \
        g_autofree char *got_ = take_trace(bench); \
        assert_string_equal(got_, expected);       \
    } while (0)

static void hear_from(struct bench *bench, unsigned master, uint64_t epoch, const void *body)
{
    g_autoptr(GBytes) packed = message_pack(body, 0, PB(Epoch, .store = 1, .counter = epoch));
    agent_on_link(
        bench->agent, bench->now_ms,
        &(struct link_event){LINK_MESSAGE, bench->links[master], packed, .failure = NULL});
}

static void hear(struct bench *bench, const void *body)
{
    hear_from(bench, bench->leader, bench->epoch, body);
}

static void answer_dial(struct bench *bench, unsigned master)
{
    agent_on_link(bench->agent, bench->now_ms,
                  &(struct link_event){LINK_OPENED, bench->links[master], NULL, .failure = NULL});
    hear_from(bench, master, 0, PB(Hello, .process_id = master + 1));
}

static void elect(struct bench *bench, unsigned master)
{
    bench->leader = master;
    bench->epoch++;
    hear(bench, PB(MasterChanged, .url = "spark://leader"));
}

static void order_executor(struct bench *bench, unsigned number)
{
    hear(bench, PB(LaunchExecutor, .process = PB(Process, .id = EXECUTOR(number),
                                                 .allocation = PB(Allocation, .cores = 2))));
}

static void order_supervised_driver(struct bench *bench)
{
    hear(bench, PB(LaunchDriver, .process = PB(Process, .id = DRIVER),
                   .description = PB(DriverDescription, .supervise = true)));
    expect(bench, "launch driver/0");
}

static void observe(struct bench *bench, const Fs__ProcessId *id, const Fs__ProcessStatus *status)
{
    agent_on_process(bench->agent, bench->now_ms, id, status);
}

static void pass(struct bench *bench, int64_t ms)
{
    bench->now_ms += ms;
    agent_on_time(bench->agent, bench->now_ms);
}

/* A worker that is registered with the first of two masters. */
static int set_up(void **state)
{
    struct bench *bench = *state = g_new0(struct bench, 1);
    char *argv[] = {"worker", "--conf", "spark.worker.ui.retainedExecutors=1", "spark://m:1,m:2",
                    NULL};
    bench->settings = settings_load(DAEMON_WORKER, argv, (char *[]){NULL}, NULL);
    bench->self = pb_copy(PB(WorkerDescription, .id = "worker"));
    bench->agent = agent_new(bench->settings, bench->self, &bench->effects);
    expect(bench, "");
    answer_dial(bench, 0);
    answer_dial(bench, 1);
    elect(bench, 0);
    expect(bench, "RegisterWorker");
    hear(bench, PB(RegisteredWorker, .heartbeat_ms = 15000));
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;
    agent_free(bench->agent);
    pb_free(bench->self);
    settings_free(bench->settings);
    g_free(bench);
    return 0;
}

static void repeated_orders_are_harmless(void **state)
{
    struct bench *bench = *state;
    for (int i = 0; i < 2; i++)
        order_executor(bench, 0);
    for (unsigned i = 0; i < 3; i++)
        hear(bench, PB(KillExecutor, .id = EXECUTOR(i / 2)));
    expect(bench, "launch app/0; kill app/0");
    observe(bench, EXECUTOR(0), ENDED(KILLED, 143));
    order_executor(bench, 0);
    expect(bench, "ExecutorStateChanged app/0=KILLED(143)");
    for (int i = 0; i < 2; i++)
        hear(bench, PB(ApplicationFinished, .app_id = "app"));
    expect(bench, "release app/0");
}

static void an_end_is_kept_until_a_leader_has_acknowledged_it(void **state)
{
    struct bench *bench = *state;
    order_executor(bench, 0);
    order_executor(bench, 1);
    agent_on_link(bench->agent, 0,
                  &(struct link_event){LINK_CLOSED, bench->links[0], NULL, .failure = NULL});
    observe(bench, EXECUTOR(0), ENDED(EXITED, 0));
    observe(bench, EXECUTOR(1), RUNNING);
    expect(bench, "launch app/0; launch app/1");

    elect(bench, 1);
    expect(bench, "RegisterWorker app/0=EXITED(0) app/1=RUNNING +app");
    hear(bench, PB(EndAcknowledged, .id = EXECUTOR(0)));
    hear(bench, PB(EndAcknowledged, .id = EXECUTOR(1)));
    pass(bench, 1000);
    expect(bench, "");
    answer_dial(bench, 0);
    elect(bench, 0);
    expect(bench, "RegisterWorker app/1=RUNNING +app");
}

static void a_deposed_leader_is_not_obeyed(void **state)
{
    struct bench *bench = *state;
    order_executor(bench, 0);
    elect(bench, 1);
    expect(bench, "RegisterWorker app/0=LAUNCHING +app; launch app/0");
    hear_from(bench, 0, 1, PB(KillExecutor, .id = EXECUTOR(0)));
    hear_from(bench, 0, 1, PB(DecommissionWorker));
    expect(bench, "");
    assert_false(agent_view(bench->agent).decommissioned);
}

static void a_refused_worker_is_not_ready_and_asks_again(void **state)
{
    struct bench *bench = *state;
    assert_string_equal(agent_view(bench->agent).leader->url, "spark://leader");
    elect(bench, 1);
    expect(bench, "RegisterWorker");
    assert_null(agent_view(bench->agent).leader);
    hear(bench, PB(RegisterWorkerFailed, .message = "the address is taken"));
    pass(bench, 10000);
    expect(bench, "RegisterWorker");
    assert_null(agent_view(bench->agent).leader);
}

static void a_supervised_driver_restarts_with_a_capped_back_off(void **state)
{
    static const struct {
        int64_t run_ms, pause_ms;
    } runs[] = {{0, 1000},  {0, 2000},  {5000, 4000}, {0, 8000},   {0, 16000},
                {0, 32000}, {0, 60000}, {0, 60000},   {5001, 1000}};
    struct bench *bench = *state;
    order_supervised_driver(bench);
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        pass(bench, runs[i].run_ms);
        observe(bench, DRIVER, ENDED(EXITED, 1));
        pass(bench, runs[i].pause_ms - 1);
        expect(bench, "");
        pass(bench, 1);
        expect(bench, "launch driver/0");
    }
    observe(bench, DRIVER, ENDED(EXITED, 0));
    expect(bench, "DriverStateChanged driver/0=EXITED(0)");
}

static void a_driver_between_two_runs_keeps_its_folder_and_can_be_killed(void **state)
{
    struct bench *bench = *state;
    order_supervised_driver(bench);
    observe(bench, DRIVER, ENDED(EXITED, 3));
    g_auto(GStrv) tenants = agent_tenants(bench->agent);
    assert_true(g_strv_equal((const char **)tenants, (const char *[]){"driver", NULL}));
    hear(bench, PB(KillDriver, .id = DRIVER));
    pass(bench, 1000);
    expect(bench, "DriverStateChanged driver/0=KILLED(3)");
}

static void a_driver_that_cannot_start_is_not_tried_again(void **state)
{
    struct bench *bench = *state;
    order_supervised_driver(bench);
    observe(bench, DRIVER, PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_FAILED));
    pass(bench, 1000);
    expect(bench, "DriverStateChanged driver/0=FAILED");
}

static void a_stopping_worker_reports_its_work_lost(void **state)
{
    struct bench *bench = *state;
    order_supervised_driver(bench);
    agent_stop(bench->agent, bench->now_ms);
    order_executor(bench, 0);
    expect(bench, "WorkerStopping; ExecutorStateChanged app/0=LOST; kill driver/0");
    observe(bench, DRIVER, ENDED(KILLED, 143));
    expect(bench, "DriverStateChanged driver/0=LOST(143)");
    hear(bench, PB(EndAcknowledged, .id = DRIVER));
    assert_false(agent_has_stopped(bench->agent));
    pass(bench, 1000);
    assert_true(agent_has_stopped(bench->agent));
}

static void every_leader_learns_of_a_decommissioning(void **state)
{
    struct bench *bench = *state;
    agent_decommission(bench->agent);
    order_executor(bench, 0); /* it crossed the news, and the leader has booked it */
    expect(bench, "WorkerDecommissioning; launch app/0");
    elect(bench, 1);
    expect(bench, "RegisterWorker app/0=LAUNCHING +app decommissioned");
}

static void a_leaders_decommissioning_is_remembered(void **state)
{
    struct bench *bench = *state;
    hear(bench, PB(DecommissionWorker));
    elect(bench, 1);
    expect(bench, "RegisterWorker decommissioned");
}

static void the_roster_counts_what_runs_and_keeps_the_last_ends(void **state)
{
    struct bench *bench = *state;
    for (unsigned i = 0; i < 3; i++)
        order_executor(bench, i);
    observe(bench, EXECUTOR(2), ENDED(EXITED, 0));
    observe(bench, EXECUTOR(0), ENDED(EXITED, 1));
    hear(bench, PB(EndAcknowledged, .id = EXECUTOR(0)));

    const struct roster *roster = agent_view(bench->agent).roster;
    g_autoptr(Fs__Allocation) usage = roster_usage(roster, bench->self->capacity);
    assert_int_equal(usage->cores, 2);
    assert_int_equal(roster->executors.ends[FS__PROCESS_STATE__PROCESS_EXITED], 2);
    assert_int_equal(roster->executors.ended.length, 1);
    const struct roster_entry *last = roster->executors.ended.head->data;
    assert_int_equal(last->process->status->exit_code, 1);
}

/* The one message that the agent has sent, which must be on @link. */
static Fs__Message *take_message(struct bench *bench, link_id link)
{
    struct link_effect *effect = traffic_next(&bench->effects.traffic);
    assert_int_equal(effect->link, link);
    Fs__Message *message = PB_UNPACK(Message, effect->bytes, NULL);
    link_effect_free(effect);
    assert_null(traffic_next(&bench->effects.traffic));
    return message;
}

static void a_link_that_others_have_opened_gets_hello_answered_and_gives_no_orders(void **state)
{
    struct bench *bench = *state;
    expect(bench, "");
    bench->self->process_id = 7;
    bench->links[1] = 1;
    hear_from(bench, 1, 0, PB(Hello));
    g_autoptr(Fs__Message) answer = take_message(bench, 1);
    assert_int_equal(answer->hello->process_id, 7);

    elect(bench, 1);
    order_executor(bench, 0);
    expect(bench, "");
}

static void an_end_says_how_long_the_process_ran(void **state)
{
    struct bench *bench = *state;
    pass(bench, 500);
    order_executor(bench, 0);
    expect(bench, "launch app/0");
    bench->now_ms += 35000;
    observe(bench, EXECUTOR(0), ENDED(EXITED, 1));
    g_autoptr(Fs__Message) report = take_message(bench, bench->links[0]);
    assert_int_equal(report->executor_state_changed->status->ran_ms, 35000);
}

int main(void)
{
    log_nothing();
    const struct CMUnitTest tests[] = {
        AGENT_TEST(repeated_orders_are_harmless),
        AGENT_TEST(an_end_is_kept_until_a_leader_has_acknowledged_it),
        AGENT_TEST(a_deposed_leader_is_not_obeyed),
        AGENT_TEST(a_refused_worker_is_not_ready_and_asks_again),
        AGENT_TEST(a_supervised_driver_restarts_with_a_capped_back_off),
        AGENT_TEST(a_driver_between_two_runs_keeps_its_folder_and_can_be_killed),
        AGENT_TEST(a_driver_that_cannot_start_is_not_tried_again),
        AGENT_TEST(a_stopping_worker_reports_its_work_lost),
        AGENT_TEST(every_leader_learns_of_a_decommissioning),
        AGENT_TEST(a_leaders_decommissioning_is_remembered),
        AGENT_TEST(the_roster_counts_what_runs_and_keeps_the_last_ends),
        AGENT_TEST(a_link_that_others_have_opened_gets_hello_answered_and_gives_no_orders),
        AGENT_TEST(an_end_says_how_long_the_process_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
