/* What a leader does when it is short of links. */
#include "tests/unit/cluster/rig.h"

#define APP(token_)                            \
    PB(RegisterApplication, .token = (token_), \
       .description = PB(ApplicationDescription, .command = PROGRAM))

static const Fs__Message *register_worker(struct rig *rig, const char *id)
{
    return rig_ask(rig, PB(RegisterWorker, .description = rig_describe_worker(rig, id, 1, 1, 0),
                           .serial = rig->last_link + 1));
}

static void assert_no_room(struct rig *rig)
{
    const Fs__Message *reply = register_worker(rig, "new");
    assert_int_equal(reply->body_case, FS__MESSAGE__BODY_REGISTER_WORKER_FAILED);
    assert_contains(reply->register_worker_failed->message, "spark.firesteel.maxConnections");
    reply = rig_ask(rig, APP("new"));
    assert_int_equal(reply->body_case, FS__MESSAGE__BODY_APPLICATION_REMOVED);
    assert_contains(reply->application_removed->message, "spark.firesteel.maxConnections");
}

TEST(an_eighth_of_the_links_is_kept_from_new_workers_and_apps)
{
    g_autoptr(Rig) rig = rig_new_leader();
    rig->identity.max_links = 8;
    rig_add_worker(rig, "w", 1, 1, 0);
    for (char token[] = "1"; *token <= '6'; ++*token)
        rig_register(rig, APP(token));
    assert_no_room(rig);

    /* The room of those that a new leader waits for stays theirs. */
    rig_elect(rig);
    assert_no_room(rig);
    assert_int_equal(register_worker(rig, "w")->body_case, FS__MESSAGE__BODY_REGISTERED_WORKER);
    rig_register(rig, APP("1"));
    assert_no_room(rig);

    /* All but the app that came back time out, and a DEAD worker holds no room. */
    rig_pass_time(rig, rig->settings->recovery_timeout_ms + rig->settings->worker_timeout_ms);
    for (char id[] = "1"; *id <= '6'; ++*id)
        rig_add_worker(rig, id, 1, 1, 0);
    assert_no_room(rig);
}

/* Passes @ms, in which each dial closes as soon as it is made. */
static void fail_dials(struct rig *rig, int64_t ms, bool local_shortage)
{
    for (; ms > 0; ms -= 10) {
        rig_pass_time(rig, 10);
        master_on_link(rig->master, rig->now,
                       &(struct link_event){.kind = LINK_CLOSED,
                                            .link = rig->last_dial,
                                            .local_shortage = local_shortage});
    }
}

TEST(a_timeout_stands_still_while_we_cannot_dial)
{
    g_autoptr(Rig) rig = rig_new_leader();
    rig->settings->recovery_timeout_ms = 10 * 1000;
    rig_add_worker(rig, "w", 1, 1, 0);
    rig_elect(rig);

    fail_dials(rig, 5000, false);
    fail_dials(rig, 60 * 1000, true);
    fail_dials(rig, 4000, false);
    assert_int_equal(rig_details(rig, "w")->worker->state, FS__WORKER_STATE__WORKER_UNKNOWN);
    fail_dials(rig, 2000, false);
    assert_int_equal(rig_details(rig, "w")->worker->state, FS__WORKER_STATE__WORKER_DEAD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_eighth_of_the_links_is_kept_from_new_workers_and_apps),
        cmocka_unit_test(a_timeout_stands_still_while_we_cannot_dial),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
