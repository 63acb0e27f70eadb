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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_part_that_is_stored_has_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
