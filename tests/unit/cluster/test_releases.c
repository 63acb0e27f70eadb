#include "proto/releases.h"
#include "tests/unit/cluster/rig.h"

#define OF_3_5 "2.12-e1af4d9d287e8ebd"
#define OF_4_0 "2.13-3619828d141ed26e"
#define OF_4_1 "2.13-abdf2be78a22e2ee"
#define UNKNOWN "2.13-000000000000002a"

static const ProtobufCBinaryData opaque = {1, (uint8_t *)"x"};

/* @names are such as "2.12-3.5.5 2.13-4.1.2". */
static GPtrArray *parse_releases(const char *names)
{
    GPtrArray *releases = g_ptr_array_new_with_free_func(pb_free);
    g_auto(GStrv) words = g_strsplit(names, " ", -1);
    for (char **word = words; *word; word++) {
        g_auto(GStrv) parts = g_strsplit(*word, "-", 2);
        g_ptr_array_add(releases,
                        pb_copy(PB(SparkRelease, .scala_version = parts[0], .version = parts[1])));
    }
    return releases;
}

TEST(the_first_release_that_suits_is_chosen)
{
    static const struct {
        const char *story;
        const char *installed;
        struct wanted_release wanted;
        int chosen;
    } cases[] = {
        {"nothing is known", "2.13-4.1.2 2.12-3.5.5", {"", ""}, 0},
        {"an app's own", "2.13-4.1.2 2.12-3.5.5", {OF_3_5, ""}, 1},
        {"another minor version", "2.13-4.1.2", {OF_4_0, ""}, -1},
        {"a submitter's Scala", "2.13-4.1.2 2.12-3.3.2", {"2.12", ""}, 1},
        {"3.4 and 3.5 sound alike", "2.12-3.4.1 2.12-3.5.5", {OF_3_5, ""}, 0},
        {"so the job says which", "2.12-3.4.1 2.12-3.5.5", {OF_3_5, "3.5"}, 1},
        {"or even its patch", "2.12-3.5.10 2.12-3.5.1", {OF_3_5, "3.5.1"}, 1},
        {"a name that the wire belies", "2.13-4.0.1 2.13-4.1.2", {OF_4_0, "4.1"}, -1},
        {"Spark 3 for the other Scala", "2.12-3.5.5 2.13-3.5.5", {UNKNOWN, ""}, 1},
        {"a later Spark", "2.13-4.1.2 2.13-4.2.0", {UNKNOWN, ""}, 1},
        {"which is not installed", "2.13-4.1.2", {UNKNOWN, ""}, -1},
        {"one that kept the dialect", "2.13-4.0.1 2.13-4.10.0", {OF_4_1, ""}, 1},
        {"is only the second choice", "2.13-4.2.0 2.13-4.1.2", {OF_4_1, ""}, 1},
        {"and none for older apps", "2.13-4.2.0", {OF_4_0, ""}, -1},
        {"a preview", "2.13-4.1.2 2.13-4.1.0-preview1", {UNKNOWN, ""}, 1},
        {"a vendor's build", "2.12-3.5.1-amzn-0", {OF_3_5, ""}, 0},
        {"a patched build that is named", "2.13-4.1.2", {UNKNOWN, "4.1"}, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) releases = parse_releases(cases[i].installed);
        int chosen =
            release_choose((Fs__SparkRelease **)releases->pdata, releases->len, cases[i].wanted);
        if (chosen != cases[i].chosen)
            fail_msg("%s: chose %d", cases[i].story, chosen);
    }
}

static link_id add_worker(struct rig *rig, const char *id, int cores, const char *installed)
{
    g_autoptr(GPtrArray) releases = parse_releases(installed);
    Fs__WorkerDescription description = *rig_describe_worker(rig, id, cores, 8192, 0);
    description.spark_releases = (Fs__SparkRelease **)releases->pdata;
    description.n_spark_releases = releases->len;
    link_id link = rig_link(rig);
    rig_send(rig, link, PB(RegisterWorker, .description = &description, .serial = link));
    return link;
}

static char *add_app(struct rig *rig, char *dialect, char *named)
{
    Fs__Variable *variable = PB(Variable, .name = RELEASE_VARIABLE, .value = named);
    Fs__Command *command =
        PB(Command, .main_class = "Main", .n_environment = named != NULL, .environment = &variable);
    Fs__Endpoint *driver = PB(Endpoint, .host = "driver", .port = rig_link(rig) % 1000 + 1,
                              .spark_reference = opaque, .spark_dialect = dialect);
    return rig_register(
               rig, PB(RegisterApplication, .driver = driver,
                       .description = PB(ApplicationDescription, .default_profile = ONE_EXECUTOR,
                                         .command = command, .spark_description = opaque)))
        .id;
}

TEST(an_app_waits_for_a_worker_of_its_release)
{
    g_autoptr(Rig) rig = rig_new_leader();
    link_id large = add_worker(rig, "large", 8, "2.13-4.1.2 2.12-3.4.1");
    const struct {
        char *dialect, *named, *reason;
    } waiting[] = {
        {OF_4_0, NULL, "1 worker has no Spark 4.0 for Scala 2.13;"},
        {OF_3_5, "3.5", "1 worker has no Spark \"3.5\" for Scala 2.12;"},
        {OF_4_0, "4.1", "no Spark \"4.1\" for Scala 2.13 that suits a driver of 4.0;"},
        {UNKNOWN, NULL, "no Spark newer than 4.1, or a vendor's build, for Scala 2.13;"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(waiting); i++) {
        char *id = add_app(rig, waiting[i].dialect, waiting[i].named);
        assert_contains(rig_details(rig, id)->app->waiting_reason, waiting[i].reason);
    }
    add_app(rig, OF_3_5, NULL);
    assert_string_equal(EXPECT(rig, large, LAUNCH_EXECUTOR)->launch_executor->spark_dialect,
                        OF_3_5);

    add_worker(rig, "small", 4, "2.12-3.5.5 2.13-4.0.1");
    assert_int_equal(rig_details(rig, "small")->worker->n_processes, 2);
    add_worker(rig, "lists-none", 4, "");
    assert_int_equal(rig_details(rig, "lists-none")->worker->n_processes, 2);

    rig_elect(rig);
    assert_int_equal(rig_details(rig, "small")->worker->description->n_spark_releases, 2);
}

#define JVM_DRIVER(...) PB(DriverDescription, .cores = 1, .memory_mb = 1, __VA_ARGS__)

TEST(a_submitters_version_counts_if_the_cluster_has_it)
{
    g_autoptr(Rig) rig = rig_new_leader();
    add_worker(rig, "new", 8, "2.13-4.1.2");
    add_worker(rig, "old", 1, "2.12-3.5.5");
    char *first = rig_submit(rig, JVM_DRIVER(.command = JVM, .spark_version = "3.5"));
    char *second = rig_submit(rig, JVM_DRIVER(.command = JVM, .spark_version = "3.5"));
    char *copied = rig_submit(rig, JVM_DRIVER(.command = JVM, .spark_version = "2.4"));
    Fs__Command *names_4 = PB(Command, .main_class = "Main", .n_java_options = 1,
                              .java_options = (char *[]){RELEASE_OPTION "4"});
    char *named = rig_submit(
        rig, JVM_DRIVER(.command = names_4, .spark_dialect = "2.12", .spark_version = "3.5"));

    assert_string_equal(rig_details(rig, first)->driver->worker_id, "old");
    assert_contains(rig_details(rig, second)->driver->waiting_reason, "has no Spark \"3.5\"");
    assert_string_equal(rig_details(rig, copied)->driver->worker_id, "new");
    assert_string_equal(rig_details(rig, named)->driver->worker_id, "new");
}

TEST(a_stock_workers_dialect_tells_its_version)
{
    assert_true(dialect_may_be(OF_3_5, "3.4.1") && dialect_may_be(OF_3_5, "3"));
    assert_true(dialect_may_be(OF_4_1, "4.2") && dialect_may_be(UNKNOWN, "4.2"));
    assert_false(dialect_may_be(OF_3_5, "3.3") || dialect_may_be(OF_4_1, "4.0"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_release_that_suits_is_chosen),
        cmocka_unit_test(an_app_waits_for_a_worker_of_its_release),
        cmocka_unit_test(a_submitters_version_counts_if_the_cluster_has_it),
        cmocka_unit_test(a_stock_workers_dialect_tells_its_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
