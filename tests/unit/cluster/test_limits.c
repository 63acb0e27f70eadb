#include "cluster/persistence/validate.h"
#include "tests/unit/cluster/rig.h"

#define APP(token_, ...)                       \
    PB(RegisterApplication, .token = (token_), \
       .description = PB(ApplicationDescription, .command = PROGRAM, __VA_ARGS__))

/* Passes the message through the codec, as one from a peer has been. */
static void assert_app_refused(const Fs__RegisterApplication *given, const char *reason)
{
    g_autoptr(Fs__RegisterApplication) registration = pb_copy(given);
    g_autoptr(GError) error = NULL;
    assert_false(validate_app(registration, &error));
    assert_contains(error->message, reason);
}

static void assert_worker_refused(const Fs__WorkerDescription *description, const char *reason)
{
    g_autoptr(Fs__RegisterWorker) registration =
        pb_copy(PB(RegisterWorker, .description = (Fs__WorkerDescription *)description));
    g_autoptr(GError) error = NULL;
    assert_false(validate_worker(registration, &error));
    assert_contains(error->message, reason);
}

TEST(each_part_that_is_stored_has_a_limit)
{
    g_autofree char *text = g_strnfill(200001, 'x');
    char *end = text + strlen(text);
    assert_app_refused(APP(end - 129, .name = ""), "its token is too large");
    assert_app_refused(APP("t", .name = text), "its name, user and URL is too large");
    Fs__ResourceAmount *resource = PB(ResourceAmount, .name = end - 1000, .amount = 1);
    assert_app_refused(
        APP("t", .default_profile = PB(Profile, .n_resources = 1, .resources = &resource)),
        "a resource profile is too large");
    assert_true(validate_profile(PB(Profile), 256, NULL));
    assert_false(validate_profile(PB(Profile), 257, NULL));

    assert_worker_refused(PB(WorkerDescription, .id = end - 64000), "its description is too large");
    assert_worker_refused(PB(WorkerDescription, .id = "w", .web_ui_url = end - 1001),
                          "its URL is too large");
    assert_worker_refused(PB(WorkerDescription, .id = end - 321), "an id must");
}

TEST(a_description_from_which_the_secret_cannot_be_removed_is_refused)
{
    /* This secret is the name, and the two bytes that follow it in either packed description. */
    static const char *const secrets[] = {"0123456789abcdef\x12\x03", "0123456789abcdef\x10\x01"};
    for (size_t i = 0; i < G_N_ELEMENTS(secrets); i++) {
        g_autoptr(Rig) rig = rig_new_leader();
        keyring_add(&rig->settings->keyring, secrets[i]);
        if (i == 0) {
            const Fs__Message *reply =
                rig_ask(rig, APP("t", .name = "0123456789abcdef", .user = "bob"));
            assert_int_equal(reply->body_case, FS__MESSAGE__BODY_APPLICATION_REMOVED);
            assert_contains(reply->application_removed->message, "secret");
        } else {
            Fs__DriverDescription *driver = SMALL_DRIVER(.name = "0123456789abcdef");
            const Fs__Message *reply = rig_ask(rig, PB(RequestSubmitDriver, .description = driver));
            assert_contains(reply->submit_driver_response->message, "secret");
        }
        assert_int_equal(g_hash_table_size(rig->stored[FOLDER_IDS]), 0);
    }
}

static void keep_line(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
                      const char *line, void *lines)
{
    g_ptr_array_add(lines, g_strdup(line));
}

TEST(repeated_refusals_are_counted_in_the_log)
{
    g_autoptr(Rig) rig = rig_new_leader();
    rig->settings->max_active = 1;
    rig_submit(rig, SMALL_DRIVER());
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    unsigned handler = g_log_set_handler(NULL, G_LOG_LEVEL_WARNING, keep_line, lines);
    for (int i = 0; i < 1000; i++)
        rig_ask(rig, PB(RequestSubmitDriver, .description = SMALL_DRIVER()));
    rig_pass_time(rig, 10 * 1000);
    g_log_remove_handler(NULL, handler);

    assert_int_equal(lines->len, 51);
    assert_contains(lines->pdata[0], "maxActive");
    assert_contains(lines->pdata[50], "950");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_part_that_is_stored_has_a_limit),
        cmocka_unit_test(a_description_from_which_the_secret_cannot_be_removed_is_refused),
        cmocka_unit_test(repeated_refusals_are_counted_in_the_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
