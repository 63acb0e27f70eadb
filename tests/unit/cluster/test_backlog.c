/* Work that is too large for one step, and what happens between its steps. */
#include "cluster/state/backlog.h"
#include "proto/lists.h"
#include "tests/unit/cluster/teams.h"

enum {
    MANY = 2 * STEP_ALLOWANCE_US / CHANGE_US, /* changes; they take three steps or more */
};

#define TOO_LARGE(queue) \
    PB(DriverDescription, .cores = 99, .memory_mb = 1, .command = IN_QUEUE(queue, ""))

static int take_all(struct rig *rig, Fs__Message__BodyCase body)
{
    int count = 0;
    while (rig_take(rig, NO_LINK, body))
        count++;
    rig_forget_unread(rig);
    return count;
}

#define COUNT(rig, BODY) take_all(rig, FS__MESSAGE__BODY_##BODY)

static struct rig *new_with_workers(int count)
{
    struct rig *rig = rig_new_leader();
    for (int i = 0; i < count; i++) {
        g_autofree char *id = g_strdup_printf("w%d", i);
        rig_add_worker(rig, id, 1, 1024, 0);
        rig_forget_unread(rig);
    }
    return rig;
}

static void submit_many(struct rig *rig, Fs__DriverDescription *driver, int count)
{
    for (int i = 0; i < count; i++)
        rig_submit(rig, driver);
}

/* Returns the link on which it will be answered. */
static link_id send_order(struct rig *rig, const void *body, char *token)
{
    link_id link = rig_link(rig);
    g_autoptr(GBytes) message = envelope_pack(PB(Message, .request_id = 1, .token = token), body);
    master_on_link(rig->master, rig->now,
                   &(struct link_event){LINK_MESSAGE, link, .message = message});
    return link;
}

TEST(an_app_on_every_worker_starts_and_ends_over_several_steps)
{
    g_autoptr(Rig) rig = new_with_workers(MANY);
    struct rig_peer app = rig_add_app(rig, GREEDY(1, 1), 0);
    int launched = COUNT(rig, LAUNCH_EXECUTOR);
    assert_in_range(launched, 1, MANY - 1);
    rig_details(rig, "w0");
    assert_int_equal(COUNT(rig, LAUNCH_EXECUTOR), 0); /* only the timer serves the backlog */
    rig_settle(rig);
    assert_int_equal(launched + COUNT(rig, LAUNCH_EXECUTOR), MANY);

    assert_true(rig_ask(rig, PB(RequestKillApplication, .app_id = app.id))->answer->success);
    assert_null(g_hash_table_lookup(rig->stored[FOLDER_APPS], app.id));
    int killed = COUNT(rig, KILL_EXECUTOR);
    assert_in_range(killed, 1, MANY - 1);
    rig_settle(rig);
    assert_int_equal(killed + COUNT(rig, KILL_EXECUTOR), MANY);
}

TEST(the_rest_of_a_turn_follows_what_has_changed)
{
    enum {
        ENDS,
        WANTS_FEWER,
        WORKER_IS_DRAINED
    };
    for (int change = ENDS; change <= WORKER_IS_DRAINED; change++) {
        g_autoptr(Rig) rig = new_with_workers(MANY);
        struct rig_peer app = rig_add_app(rig, GREEDY(1, 1), 0);
        int launched = COUNT(rig, LAUNCH_EXECUTOR);
        Fs__Profile *fewer = PB(Profile, .target = launched + 1);
        if (change == ENDS)
            rig_send(rig, app.link, PB(UnregisterApplication, .app_id = app.id));
        else if (change == WANTS_FEWER)
            rig_send(rig, app.link,
                     PB(RequestExecutors, .app_id = app.id, .n_profiles = 1, .profiles = &fewer));
        else /* it is the last in the default order */
            send_order(rig, PB(RequestDrain, .worker_id = "w0", .drained = true), "");
        rig_settle(rig);
        int expected[] = {[ENDS] = 0, [WANTS_FEWER] = 1, [WORKER_IS_DRAINED] = MANY - launched - 1};
        assert_int_equal(COUNT(rig, LAUNCH_EXECUTOR), expected[change]);

        rig_add_app(rig, GREEDY(1, 1), 0);
        rig_settle(rig);
        assert_int_equal(COUNT(rig, LAUNCH_EXECUTOR),
                         MANY - launched - expected[change] - (change == WORKER_IS_DRAINED));
    }
}

TEST(killing_all_drivers_is_answered_when_it_is_done_and_spares_later_ones)
{
    g_autoptr(Rig) rig = rig_new_leader();
    submit_many(rig, SMALL_DRIVER(), MANY);
    link_id first = send_order(rig, PB(RequestKillAllDrivers), "token");
    char *later = rig_submit(rig, SMALL_DRIVER());
    link_id copy = send_order(rig, PB(RequestKillAllDrivers), "token");
    struct rig_peer worker = rig_add_worker(rig, "w", 4, 1024, 0);
    assert_null(TAKE(rig, first, ANSWER));
    assert_int_equal(g_hash_table_size(rig->stored[FOLDER_ORDERS]), 0);

    rig_settle(rig);
    assert_true(EXPECT(rig, first, ANSWER)->answer->success);
    assert_true(EXPECT(rig, copy, ANSWER)->answer->success);
    assert_int_equal(g_hash_table_size(rig->stored[FOLDER_DRIVERS]), 1);
    assert_string_equal(EXPECT(rig, worker.link, LAUNCH_DRIVER)->launch_driver->process->id->owner,
                        later);
    assert_int_equal(COUNT(rig, LAUNCH_DRIVER), 0);
}

static link_id send_file(struct rig *rig, char *text)
{
    return send_order(
        rig, PB(RequestApplyQueues, .file = PB(QueueText, .text = {strlen(text), (uint8_t *)text})),
        "");
}

TEST(a_queue_file_may_follow_one_that_is_still_being_applied)
{
    g_autoptr(Rig) rig = teams_new("queue.a.weight 1\nqueue.b.weight 1", 1, 4, 4000);
    submit_many(rig, TOO_LARGE("a"), MANY);
    rig_submit(rig, TOO_LARGE("b"));
    char *killed = rig_submit(rig, TOO_LARGE("a"));
    link_id first = send_file(rig, "queue.a.weight 2");
    rig_ask(rig, PB(RequestKillDriver, .driver_id = killed));
    assert_int_equal(teams_queue(rig, "a")->waiting_drivers, MANY);
    link_id second = send_file(rig, "queue.a.weight 3");
    assert_null(TAKE(rig, first, ANSWER));

    rig_settle(rig);
    assert_true(EXPECT(rig, first, ANSWER)->answer->success);
    assert_true(EXPECT(rig, second, ANSWER)->answer->success);
    assert_true(teams_queue(rig, "a")->settings->weight == 3);
    assert_true(teams_queue(rig, "b")->settings->removed);
    assert_int_equal(teams_queue(rig, "b")->waiting_drivers, 1);
}

TEST(a_review_of_many_steps_preempts_though_jobs_come_and_go)
{
    g_autoptr(Rig) rig = teams_new("preemption.after 1s\npreemption.grace 1h\n"
                                   "queue.a.weight 1\nqueue.b.weight 1\nqueue.c.weight 1",
                                   1, 8, 8000);
    rig->settings->max_active = INT32_MAX;
    rig->settings->worker_timeout_ms = INT32_MAX;
    teams_add_app(rig, IN_QUEUE("a", ""), GREEDY(1, 1));
    teams_pass_time(rig, 1);
    submit_many(rig, TOO_LARGE("c"), STEP_ALLOWANCE_US);
    teams_add_app(rig, IN_QUEUE("b", ""), GREEDY(1, 1));

    unsigned steps = 0;
    for (int second = 0; second < 25; second++) {
        char *doomed = rig_submit(rig, TOO_LARGE("c"));
        rig->now.steady_ms += 1000;
        for (rig_wake(rig); master_deadline_ms(rig->master) <= rig->now.steady_ms; rig_wake(rig)) {
            rig_ask(rig, PB(RequestKillDriver, .driver_id = doomed));
            doomed = rig_submit(rig, TOO_LARGE("c"));
            steps++;
        }
        rig_ask(rig, PB(RequestKillDriver, .driver_id = doomed));
    }
    assert_true(steps > 4);
    assert_int_equal(teams_queue(rig, "a")->preemptions, 4);
    assert_true(teams_queue(rig, "b")->fair_share == 0.5);
}

TEST(many_hosts_are_decommissioned_before_the_answer_and_get_no_work_meanwhile)
{
    enum {
        HOSTS = 3 * MANY /* more than the events of orders that are kept */
    };
    g_autoptr(Rig) rig = new_with_workers(HOSTS);
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < HOSTS; i++)
        g_ptr_array_add(hosts, g_strdup_printf("w%d", i));
    link_id order = send_order(rig, PB(DecommissionWorkersOnHosts, PB_ARRAY(hosts, hosts)), "");
    struct rig_peer app = rig_add_app(rig, ONE_EXECUTOR, 0);
    assert_null(TAKE(rig, order, ANSWER));

    rig_settle(rig);
    assert_true(EXPECT(rig, order, ANSWER)->answer->success);
    assert_null(TAKE(rig, app.link, EXECUTOR_ADDED));
    assert_int_equal(COUNT(rig, DECOMMISSION_WORKER), HOSTS);
    assert_contains(rig_details(rig, hosts->pdata[HOSTS - 1])->worker->decommissioned_by,
                    "someone");
    const Fs__EventsResponse *kept = rig_ask(rig, PB(RequestEvents))->events_response;
    assert_string_equal(kept->events[0]->kind, "leader.elected");
    assert_contains(kept->events[kept->n_events - 2]->text, "DECOMMISSIONED; ordered by someone");
}

TEST(the_details_of_an_app_have_all_its_executors_in_order)
{
    enum {
        EXECUTORS = 2 * MAX_PAGE_SIZE + 1
    };
    g_autoptr(Rig) rig = new_with_workers(EXECUTORS);
    struct rig_peer app = rig_add_app(rig, PB(Profile, .cores = 1, .target = EXECUTORS), 0);
    rig_settle(rig);
    rig_forget_unread(rig);
    rig_send(
        rig, app.link,
        PB(KillExecutors, .app_id = app.id, .n_executor_ids = 1, .executor_ids = (uint32_t[]){0}));
    link_id link = send_order(rig, PB(RequestDetails, .id = app.id), "");
    rig_settle(rig);
    const Fs__AppSummary *shown = EXPECT(rig, link, DETAILS_RESPONSE)->details_response->app;
    assert_string_equal(shown->id, app.id);
    assert_int_equal(shown->n_executors, EXECUTORS);
    for (size_t i = 0; i < EXECUTORS; i++)
        assert_int_equal(shown->executors[i]->process->id->number, i);
}

TEST(a_file_is_tried_over_several_steps_though_jobs_end_and_another_is_applied)
{
    g_autoptr(Rig) rig = teams_new("queue.a.weight 1\nqueue.b.weight 1", 1, 8, 8000);
    rig->settings->max_active = INT32_MAX;
    teams_add_app(rig, IN_QUEUE("a", ""), GREEDY(1, 1));
    char *doomed = rig_submit(rig, TOO_LARGE("a"));
    submit_many(rig, TOO_LARGE("a"), STEP_ALLOWANCE_US);
    teams_add_app(rig, IN_QUEUE("b", ""), GREEDY(1, 1));
    rig_settle(rig);

    char text[] = "preemption.after 1s\nqueue.a.weight 1\nqueue.b.weight 3";
    Fs__QueueText *file = PB(QueueText, .text = {strlen(text), (uint8_t *)text});
    link_id links[2];
    for (int i = 0; i < 2; i++)
        links[i] = send_order(rig, PB(RequestQueues, .dry_run = true, .file = file), "");
    rig_ask(rig, PB(RequestKillDriver, .driver_id = doomed));
    assert_null(TAKE(rig, links[0], QUEUES_RESPONSE));
    send_file(rig, "queue.a.weight 1\nqueue.b.weight 2");
    rig_settle(rig);
    for (int i = 0; i < 2; i++) {
        const Fs__QueuesResponse *tried = EXPECT(rig, links[i], QUEUES_RESPONSE)->queues_response;
        assert_int_equal(tried->n_preempted, 6);
        assert_string_equal(tried->changes[2], "queue.b.weight goes from 2 to 3");
    }
}

TEST(with_thousands_of_workers_a_reason_counts_the_first_and_a_leader_does_not_wait_for_all)
{
    g_autoptr(Rig) rig = new_with_workers(6001);
    char *id = rig_submit(rig, TOO_LARGE(""));
    assert_contains(teams_reason(rig, id),
                    "6000 workers have at most 1 core each, 1 more went unchecked; "
                    "no worker that takes work could ever run it");
    rig_elect(rig);
    rig_wake(rig);
    assert_int_equal(master_state(rig->master), FS__MASTER_STATE__MASTER_ALIVE);
    rig_add_worker(rig, "new", 2, 1024, 0);
    assert_contains(teams_reason(rig, id), "1 worker has at most 2 cores in all, 6001 are UNKNOWN");
}

TEST(a_driver_that_its_limit_has_held_back_starts_when_another_ends_during_a_long_pass)
{
    g_autoptr(Rig) rig = rig_new_leader();
    rig->settings->max_drivers = 2;
    struct rig_peer tiny = rig_add_worker(rig, "tiny", 1, 1, 0);
    rig_submit(rig, SMALL_DRIVER());
    const Fs__Process *first = EXPECT(rig, tiny.link, LAUNCH_DRIVER)->launch_driver->process;
    for (int i = 0; i < MANY; i++) {
        g_autofree char *id = g_strdup_printf("w%d", i);
        rig_add_worker(rig, id, 16, 65536, 0);
    }
    rig_add_app(rig, PB(Profile, .cores = 1, .memory_mb = 1, .target = MANY), 0);
    rig_submit(rig, SMALL_DRIVER());
    char *held =
        rig_submit(rig, PB(DriverDescription, .cores = 4, .memory_mb = 1, .command = PROGRAM));
    rig_add_app(rig, PB(Profile, .cores = 1, .memory_mb = 2, .target = 2 * MANY), 0);
    while (!TAKE(rig, NO_LINK, LAUNCH_DRIVER))
        rig_wake(rig);
    rig_report(rig, tiny.link, first, FS__PROCESS_STATE__PROCESS_EXITED, 0);
    rig_settle(rig);
    assert_string_equal(EXPECT(rig, NO_LINK, LAUNCH_DRIVER)->launch_driver->process->id->owner,
                        held);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_app_on_every_worker_starts_and_ends_over_several_steps),
        cmocka_unit_test(the_rest_of_a_turn_follows_what_has_changed),
        cmocka_unit_test(killing_all_drivers_is_answered_when_it_is_done_and_spares_later_ones),
        cmocka_unit_test(a_queue_file_may_follow_one_that_is_still_being_applied),
        cmocka_unit_test(a_review_of_many_steps_preempts_though_jobs_come_and_go),
        cmocka_unit_test(many_hosts_are_decommissioned_before_the_answer_and_get_no_work_meanwhile),
        cmocka_unit_test(the_details_of_an_app_have_all_its_executors_in_order),
        cmocka_unit_test(a_file_is_tried_over_several_steps_though_jobs_end_and_another_is_applied),
        cmocka_unit_test(
            with_thousands_of_workers_a_reason_counts_the_first_and_a_leader_does_not_wait_for_all),
        cmocka_unit_test(
            a_driver_that_its_limit_has_held_back_starts_when_another_ends_during_a_long_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
