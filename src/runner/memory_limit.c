#include "runner/memory_limit.h"

#include "base/error.h"
#include "base/units.h"
#include "runner/launch_request.h"

#define DEFAULT_FACTOR 0.1
#define MAX_FACTOR 1000

enum {
    DEFAULT_MINIMUM_MB = 384
};

/* Where a command holds the three settings that decide its overhead. */
struct overhead_settings {
    const char *(*find)(const Fs__Command *command, const char *name); /* NULL if it is not set */
    const char *size;
    const char *factor;
    const char *minimum;
};

/* The last option counts, as in the JVM. */
static const char *find_property(const Fs__Command *command, const char *name)
{
    g_autofree char *prefix = g_strconcat("-D", name, "=", NULL);
    for (size_t i = command->n_java_options; i-- > 0;) {
        if (g_str_has_prefix(command->java_options[i], prefix))
            return command->java_options[i] + strlen(prefix);
    }
    return NULL;
}

static const char *find_variable(const Fs__Command *command, const char *name)
{
    for (size_t i = command->n_environment; i-- > 0;) {
        if (g_str_equal(command->environment[i]->name, name))
            return command->environment[i]->value;
    }
    return NULL;
}

/* A driver's command holds all its properties. An executor's holds none of these, since it fetches
 * them from its driver, so users say them with spark.executorEnv. */
static const struct overhead_settings driver_settings = {
    find_property, "spark.driver.memoryOverhead", "spark.driver.memoryOverheadFactor",
    "spark.driver.minMemoryOverhead"};
static const struct overhead_settings executor_settings = {
    find_variable, "FIRESTEEL_MEMORY_OVERHEAD", "FIRESTEEL_MEMORY_OVERHEAD_FACTOR",
    "FIRESTEEL_MIN_MEMORY_OVERHEAD"};

/* These two leave the value as it is if @text is NULL. */

static bool read_size(const char *name, const char *text, int64_t *size_mb, GError **error)
{
    int64_t bytes = *size_mb * MIB;
    if (text && !parse_size(text, MIB, &bytes, error)) {
        g_prefix_error(error, "%s: ", name);
        return false;
    }
    *size_mb = MIN(bytes / MIB, INT32_MAX);
    return true;
}

static bool read_factor(const char *name, const char *text, double *factor, GError **error)
{
    if (!text)
        return true;
    g_autofree char *stripped = g_strstrip(g_strdup(text));
    char *end;
    *factor = g_ascii_strtod(stripped, &end);
    return (!*end && *factor > 0 && *factor <= MAX_FACTOR) ||
           fail_with(error, "%s: \"%s\" is not a number above 0 and at most %d", name, text,
                     MAX_FACTOR);
}

static bool read_overhead(const struct overhead_settings *settings, const Fs__Command *command,
                          int64_t heap_mb, int64_t *overhead_mb, GError **error)
{
    double factor = DEFAULT_FACTOR;
    int64_t minimum_mb = DEFAULT_MINIMUM_MB;
    if (!read_factor(settings->factor, settings->find(command, settings->factor), &factor, error) ||
        !read_size(settings->minimum, settings->find(command, settings->minimum), &minimum_mb,
                   error))
        return false;
    *overhead_mb = MAX((int64_t)(factor * (double)heap_mb), minimum_mb);
    return read_size(settings->size, settings->find(command, settings->size), overhead_mb, error);
}

static int64_t first_set(int64_t own, int64_t by_default, int64_t otherwise)
{
    int64_t size_mb = own > 0 ? own : by_default > 0 ? by_default : otherwise;
    return MIN(size_mb, INT32_MAX);
}

static int64_t beyond_heap_mb(const Fs__LaunchExecutor *launch, int64_t overhead_mb)
{
    const Fs__Profile *own = launch->profile;
    const Fs__Profile *by_default = launch->description->default_profile;
    return first_set(own->overhead_mb, by_default->overhead_mb, overhead_mb) +
           first_set(own->off_heap_mb, by_default->off_heap_mb, 0) +
           first_set(own->pyspark_mb, by_default->pyspark_mb, 0);
}

bool memory_limit_of(const Fs__Message *order, int64_t *limit_mb, GError **error)
{
    const Fs__Command *command = order_command(order);
    *limit_mb = order_process(order)->allocation->memory_mb;
    if (!command_is_jvm(command))
        return true;

    bool is_driver = order->body_case == FS__MESSAGE__BODY_LAUNCH_DRIVER;
    int64_t overhead_mb;
    if (!read_overhead(is_driver ? &driver_settings : &executor_settings, command, *limit_mb,
                       &overhead_mb, error))
        return false;
    *limit_mb += is_driver ? overhead_mb : beyond_heap_mb(order->launch_executor, overhead_mb);
    return true;
}
