#include "base/log.h"
#include "spark/java_stream.h"
#include "tests/unit/spark/peer.h"
#include "tests/unit/unit.h"

#define STANDBY "Current state is not alive: STANDBY. "

/* The frames of a stock master to compare with, and the ids that it gave out. */
static const struct recording {
    const char *version;
    char *driver_id, *worker_id;
} recordings[] = {
    {"3.5.5", "driver-20261225102828-0000", "worker-20261225102809-127.0.0.1-17100"},
    {"4.1.2", "driver-20261225102650-0000", "worker-20261225102635-127.0.0.1-17100"},
};

static void check_command(const Fs__Command *command, size_t n)
{
    assert_string_equal(command->main_class, "org.apache.spark.deploy.worker.DriverWrapper");
    assert_int_equal(command->n_arguments, 3 + n);
    assert_int_equal(command->n_environment, n);
    assert_int_equal(command->n_class_path, n);
    assert_int_equal(command->n_library_path, n);
    for (size_t i = 0; i < n; i++) {
        g_autofree char *name = g_strdup_printf("V%zu", i);
        assert_numbered(variable(command, name), "value", i);
        assert_numbered(command->arguments[3 + i], "a", i);
        assert_numbered(command->class_path[i], "/c", i);
        assert_numbered(command->library_path[i], "/l", i);
        assert_numbered(command->java_options[command->n_java_options - n + i], "-Do", i);
    }
}

static void check_submission(const char *version, size_t n)
{
    g_autofree char *name = g_strdup_printf("driver-%zu", n);
    g_autoptr(Fs__Message) message = receive_sample(version, name);
    assert_string_equal(message_name(message), "RequestSubmitDriver");
    assert_int_not_equal(message->request_id, 0);
    const Fs__DriverDescription *driver = message->request_submit_driver->description;
    assert_string_equal(driver->name, "demo.Main");
    assert_string_equal(driver->jar_url, "file:/srv/demo/app.jar");
    assert_string_equal(driver->spark_dialect, version[0] == '3' ? "2.12" : "2.13");
    assert_int_equal(driver->cores, n ? n : 1);
    assert_int_equal(driver->memory_mb, n ? 500 + n : 1024);
    assert_int_equal(driver->supervise, n > 0);
    assert_int_equal(driver->n_resources, n);
    for (size_t i = 0; i < n; i++)
        assert_numbered(driver->resources[i]->name, "r", driver->resources[i]->amount - 1);
    check_command(driver->command, n);
}

TEST(test_submissions_of_every_version_and_size_are_understood)
{
    const size_t sizes[] = {0, 1, 5, 50};
    for (size_t i = 0; i < G_N_ELEMENTS(recordings); i++) {
        for (size_t s = 0; s < G_N_ELEMENTS(sizes); s++)
            check_submission(recordings[i].version, sizes[s]);
    }
    check_submission("3.3.2", 5);
    check_submission("4.0.1", 5);
}

TEST(test_text_arrives_as_it_was_typed)
{
    for (size_t i = 0; i < G_N_ELEMENTS(recordings); i++) {
        g_autoptr(Fs__Message) message =
            receive_sample(recordings[i].version, "RequestSubmitDriver-text");
        const Fs__Command *command = message->request_submit_driver->description->command;
        assert_string_equal(command->arguments[3], "");
        assert_string_equal(command->arguments[4], "café 🔥");
        assert_string_equal(variable(command, "EMPTY"), "");
        assert_string_equal(variable(command, "a.b"), "\"x\"\ny");
    }
}

/* What a submitter who sent the sample @request gets for @reply. */
static const struct java_value *replied(struct arena *arena, const char *version,
                                        const char *request, const void *reply)
{
    g_autoptr(Translator) link = accepted_link();
    g_autoptr(GBytes) frame = sample_frame(version, request);
    g_autoptr(Fs__Message) message = receive_message(link, frame);
    g_autoptr(GBytes) response = send_body(link, reply, message->request_id);
    return response_body(arena, response);
}

static void assert_replied_as(const char *version, const char *request, const void *reply,
                              const char *sample)
{
    g_auto(Arena) arena = {0};
    g_autoptr(GBytes) stock = sample_frame(version, sample);
    assert_matches_stock(
        replied(&arena, version, request, reply),
        java_object_with(&arena, response_body(&arena, stock), FIELDS({"master", &java_null})));
}

static void check_replies(const struct recording *stock)
{
    const char *version = stock->version;
    char *id = stock->driver_id;
    g_autofree char *submitted = g_strconcat("Driver successfully submitted as ", id, NULL);
    assert_replied_as(
        version, "driver-0",
        PB(SubmitDriverResponse, .success = true, .driver_id = id, .message = submitted),
        "SubmitDriverResponse");
    assert_replied_as(version, "driver-0",
                      PB(SubmitDriverResponse,
                         .message = STANDBY "Can only accept driver submissions in ALIVE state."),
                      "SubmitDriverResponse-standby");

    g_autoptr(Fs__Message) kill = receive_sample(version, "RequestKillDriver");
    assert_true(pb_equal(kill->request_kill_driver, PB(RequestKillDriver, .driver_id = id)));
    g_autofree char *killed = g_strconcat("Kill request for ", id, " submitted", NULL);
    assert_replied_as(version, "RequestKillDriver",
                      PB(KillDriverResponse, .success = true, .driver_id = id, .message = killed),
                      "KillDriverResponse");

    g_autoptr(Fs__Message) status = receive_sample(version, "RequestDriverStatus");
    assert_true(pb_equal(status->request_driver_status, PB(RequestDriverStatus, .driver_id = id)));
    Fs__DriverSummary *running =
        PB(DriverSummary, .state = FS__DRIVER_STATE__DRIVER_RUNNING, .worker_id = stock->worker_id,
           .worker_address = "127.0.0.1:17100");
    assert_replied_as(version, "RequestDriverStatus",
                      PB(DriverStatusResponse, .found = true, .driver = running),
                      "DriverStatusResponse");
    assert_replied_as(version, "RequestDriverStatus",
                      PB(DriverStatusResponse,
                         .refusal = STANDBY "Can only request driver status in ALIVE state."),
                      "DriverStatusResponse-standby");
}

TEST(test_a_submitter_hears_what_a_stock_master_would_say)
{
    for (size_t i = 0; i < G_N_ELEMENTS(recordings); i++)
        check_replies(&recordings[i]);
}

TEST(test_only_a_bad_end_comes_with_an_exception)
{
    const struct {
        Fs__DriverState state;
        const char *exception;
    } cases[] = {
        {FS__DRIVER_STATE__DRIVER_FINISHED, NULL},
        {FS__DRIVER_STATE__DRIVER_KILLED, NULL},
        {FS__DRIVER_STATE__DRIVER_ERROR, "d&1 is ERROR: why"},
        {FS__DRIVER_STATE__DRIVER_FAILED,
         "d&1 is FAILED: why; see http://w/logPage/?driverId=d%261&logType=stderr"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Arena) arena = {0};
        Fs__DriverSummary *driver =
            PB(DriverSummary, .id = "d&1", .state = cases[i].state,
               .outcome = PB(ProcessStatus, .message = "why"), .worker_web_ui_url = "http://w");
        const struct java_value *status =
            replied(&arena, "3.5.5", "RequestDriverStatus",
                    PB(DriverStatusResponse, .found = true, .driver = driver));
        assert_int_equal(value_at(status, "state.value.i")->number, cases[i].state);
        if (cases[i].exception)
            assert_string_equal(value_at(status, "exception.value.detailMessage")->text,
                                cases[i].exception);
        else
            assert_true(java_is(value_at(status, "exception"), "scala.None$"));
    }
}

/* The reply to a sample request in which @text has been made to start with a NUL. */
static GBytes *reply_to_nul(const char *name, const char *text)
{
    g_autoptr(GBytes) sample = sample_frame("4.1.2", name);
    size_t size = g_bytes_get_size(sample);
    char *data = g_memdup2(g_bytes_get_data(sample, NULL), size);
    memcpy(memmem(data, size, text, strlen(text)), (uint8_t[]){0xC0, 0x80}, 2);
    g_autoptr(GBytes) request = g_bytes_new_take(data, size);
    g_autoptr(Translator) link = accepted_link();
    g_auto(Outcome) outcome = receive(link, request);
    assert_true(!outcome.error && !outcome.message);
    return g_steal_pointer(&outcome.reply);
}

TEST(test_a_request_that_cannot_be_read_is_told_why)
{
    log_nothing();
    g_auto(Arena) arena = {0};
    g_autoptr(GBytes) refusal = reply_to_nul("driver-1", "value0");
    const struct java_value *response = response_body(&arena, refusal);
    assert_false(value_at(response, "success")->number);
    assert_contains(value_at(response, "message")->text, "environment: text holds a NUL");

    g_autoptr(GBytes) failure = reply_to_nul("RequestKillDriver", "driver-2026");
    assert_int_equal(parse_frame(&arena, failure).type, RPC_FAILURE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_submissions_of_every_version_and_size_are_understood),
        cmocka_unit_test(test_text_arrives_as_it_was_typed),
        cmocka_unit_test(test_a_submitter_hears_what_a_stock_master_would_say),
        cmocka_unit_test(test_only_a_bad_end_comes_with_an_exception),
        cmocka_unit_test(test_a_request_that_cannot_be_read_is_told_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
