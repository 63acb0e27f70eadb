/* What the leader keeps of the memory and CPU that processes really use. */
#include "tests/unit/cluster/rig.h"

#define USING(now_mb, peak_mb) \
    PB(ProcessMetrics, .memory_mb = (now_mb), .peak_memory_mb = (peak_mb))

static void send_heartbeat(struct rig *rig, struct rig_peer worker, Fs__ProcessId *id,
                           Fs__ProcessMetrics *metrics)
{
    Fs__MeasuredProcess *measured = PB(MeasuredProcess, .id = id, .metrics = metrics);
    rig_send(rig, worker.link,
             PB(Heartbeat, .worker_id = worker.id, .n_measured = 1, .measured = &measured));
}

static const Fs__ProcessMetrics *first_executor(struct rig *rig, const char *app_id)
{
    return rig_details(rig, app_id)->app->executors[0]->process->status->metrics;
}

TEST(heartbeats_bring_metrics_and_cause_no_commit)
{
    g_autoptr(Rig) rig = rig_new_leader();
    struct rig_peer worker = rig_add_worker(rig, "w", 1, 1024, 0);
    struct rig_peer app = rig_add_app(rig, ONE_EXECUTOR, 0);
    Fs__Process *process = EXPECT(rig, worker.link, LAUNCH_EXECUTOR)->launch_executor->process;

    rig->store_is_stuck = true;
    send_heartbeat(rig, worker, process->id, USING(70, 90));
    send_heartbeat(rig, worker, PB(ProcessId, .owner = "unknown"), USING(1, 1000));
    rig_pass_time(rig, 10);
    assert_true(pb_equal(first_executor(rig, app.id), USING(70, 90)));
    assert_true(
        pb_equal(rig_details(rig, "w")->worker->processes[0]->status->metrics, USING(70, 90)));
    const Fs__Message *reply = rig_ask(rig, PB(RequestMasterState, .brief = true));
    assert_int_equal(reply->master_state_response->store->commit_waiting_ms, 0);
}

TEST(an_executor_that_ends_with_its_app_keeps_its_peak)
{
    g_autoptr(Rig) rig = rig_new_leader();
    struct rig_peer worker = rig_add_worker(rig, "w", 1, 1024, 0);
    struct rig_peer app = rig_add_app(rig, ONE_EXECUTOR, 0);
    Fs__Process *process = EXPECT(rig, worker.link, LAUNCH_EXECUTOR)->launch_executor->process;
    send_heartbeat(rig, worker, process->id, USING(70, 90));

    rig_send(rig, app.link, PB(UnregisterApplication, .app_id = app.id));
    assert_true(pb_equal(first_executor(rig, app.id), USING(0, 90)));
    rig_send(rig, worker.link,
             PB(ExecutorStateChanged, .id = process->id,
                .status = PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_KILLED,
                             .metrics = USING(0, 95))));
    assert_true(pb_equal(first_executor(rig, app.id), USING(0, 95)));
    rig_elect(rig);
    assert_in_range(first_executor(rig, app.id)->peak_memory_mb, 90, 95);
}

TEST(a_launch_names_a_profile_other_than_the_default)
{
    g_autoptr(Rig) rig = rig_new_leader();
    struct rig_peer worker = rig_add_worker(rig, "w", 2, 2048, 0);
    struct rig_peer app = rig_add_app(rig, ONE_EXECUTOR, 0);
    EXPECT(rig, worker.link, LAUNCH_EXECUTOR);
    Fs__Profile *profile = PB(Profile, .id = 1, .target = 1, .overhead_mb = 700);
    rig_send(rig, app.link,
             PB(RequestExecutors, .app_id = app.id, .n_profiles = 1, .profiles = &profile));
    assert_true(
        pb_equal(EXPECT(rig, worker.link, LAUNCH_EXECUTOR)->launch_executor->profile, profile));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(heartbeats_bring_metrics_and_cause_no_commit),
        cmocka_unit_test(an_executor_that_ends_with_its_app_keeps_its_peak),
        cmocka_unit_test(a_launch_names_a_profile_other_than_the_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
