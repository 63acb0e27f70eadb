/* The memory limit of a process, from its launch message. */
#include "../unit.h"

#include "orders.h"
#include "runner/memory_limit.h"

#define JVM(...) PB(Command, .main_class = "Main", __VA_ARGS__)
#define OPTIONS(...) JVM(LIST(java_options, char *, __VA_ARGS__))
#define WITH(name, value) JVM(ENVIRONMENT(VARIABLE(name, value)))
#define PROCESS(heap_mb) PB(Process, .allocation = PB(Allocation, .memory_mb = (heap_mb)))

/* Returns -1 if it fails. */
static int64_t limit_of(const void *launch, GError **error)
{
    g_autoptr(GBytes) packed = message_pack(launch, 0, NULL);
    g_autoptr(Fs__Message) order = PB_UNPACK(Message, packed, NULL);
    int64_t limit_mb;
    return memory_limit_of(order, &limit_mb, error) ? limit_mb : -1;
}

static int64_t driver_limit(int heap_mb, Fs__Command *command, GError **error)
{
    return limit_of(PB(LaunchDriver, .process = PROCESS(heap_mb),
                       .description = PB(DriverDescription, .command = command)),
                    error);
}

TEST(a_driver_has_its_overhead_in_its_properties)
{
    const struct {
        const char *story;
        Fs__Command *command;
        int heap_mb, limit_mb;
    } cases[] = {
        {"no JVM", PB(Command, ARGUMENTS("true")), 1000, 1000},
        {"the minimum", JVM(), 1000, 1384},
        {"a tenth", JVM(), 8192, 9011},
        {"a size", OPTIONS("-Dspark.driver.memoryOverhead=2G "), 1000, 3048},
        {"a bare size", OPTIONS("-Dspark.driver.memoryOverhead=100"), 1000, 1100},
        {"a factor", OPTIONS("-Dspark.driver.memoryOverheadFactor=0.5\r"), 1000, 1500},
        {"another minimum", OPTIONS("-Dspark.driver.minMemoryOverhead=1g"), 1000, 2024},
        {"a size beats a factor",
         OPTIONS("-Dspark.driver.memoryOverhead=1", "-Dspark.driver.memoryOverheadFactor=2"), 1000,
         1001},
        {"the last one counts",
         OPTIONS("-Dspark.driver.memoryOverhead=1", "-Dspark.driver.memoryOverhead=2"), 1000, 1002},
        {"its executors' is not its own", OPTIONS("-Dspark.executor.memoryOverhead=9g"), 1000,
         1384},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int64_t limit_mb = driver_limit(cases[i].heap_mb, cases[i].command, NULL);
        if (limit_mb != cases[i].limit_mb)
            fail_msg("%s: %" G_GINT64_FORMAT, cases[i].story, limit_mb);
    }
}

TEST(an_executor_has_it_in_its_profile_or_its_environment)
{
    Fs__Profile *all = PB(Profile, .overhead_mb = 1, .off_heap_mb = 20, .pyspark_mb = 300);
    const struct {
        const char *story;
        Fs__Command *command;
        Fs__Profile *by_default, *own;
        int64_t limit_mb;
    } cases[] = {
        {"nothing is set", JVM(), NULL, NULL, 1384},
        {"the default profile", JVM(), all, NULL, 1321},
        {"another fills its gaps from that", JVM(), all, PB(Profile, .pyspark_mb = 500), 1521},
        {"a size", WITH("FIRESTEEL_MEMORY_OVERHEAD", "1g"), NULL, NULL, 2024},
        {"a factor", WITH("FIRESTEEL_MEMORY_OVERHEAD_FACTOR", "0.4"), NULL, NULL, 1400},
        {"a minimum", WITH("FIRESTEEL_MIN_MEMORY_OVERHEAD", "0"), NULL, NULL, 1100},
        {"a profile beats a variable", WITH("FIRESTEEL_MEMORY_OVERHEAD", "1g"), all, NULL, 1321},
        {"absurd sizes", JVM(), PB(Profile, .overhead_mb = -5, .off_heap_mb = INT64_MAX), NULL,
         INT64_C(1384) + INT32_MAX},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Fs__ApplicationDescription *app = PB(ApplicationDescription, .command = cases[i].command,
                                             .default_profile = cases[i].by_default);
        int64_t limit_mb = limit_of(PB(LaunchExecutor, .process = PROCESS(1000), .description = app,
                                       .profile = cases[i].own),
                                    NULL);
        if (limit_mb != cases[i].limit_mb)
            fail_msg("%s: %" G_GINT64_FORMAT, cases[i].story, limit_mb);
    }
}

TEST(a_wrong_value_is_named)
{
    static char *const options[] = {
        "-Dspark.driver.memoryOverhead=lots",     "-Dspark.driver.memoryOverhead=-1",
        "-Dspark.driver.minMemoryOverhead=",      "-Dspark.driver.memoryOverheadFactor=",
        "-Dspark.driver.memoryOverheadFactor=0",  "-Dspark.driver.memoryOverheadFactor=nan",
        "-Dspark.driver.memoryOverheadFactor=1%", "-Dspark.driver.memoryOverheadFactor=1e99",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        g_autoptr(GError) error = NULL;
        assert_int_equal(driver_limit(1000, OPTIONS(options[i]), &error), -1);
        g_autofree char *key = g_strndup(options[i] + 2, strcspn(options[i] + 2, "="));
        assert_contains(error->message, key);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_driver_has_its_overhead_in_its_properties),
        cmocka_unit_test(an_executor_has_it_in_its_profile_or_its_environment),
        cmocka_unit_test(a_wrong_value_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
