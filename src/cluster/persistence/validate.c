#include "cluster/persistence/validate.h"

#include "base/address.h"
#include "base/error.h"
#include "base/id_pattern.h"
#include "cluster/state/booking.h"

enum {
    MAX_DESCRIPTION_SIZE = MAX_RECORD_SIZE - 10 * 1000,
    MAX_WORKER_DESCRIPTION_SIZE = 64 * 1000,
    /* This limits an app's name, user and URL, so that its record in the history has room for its
     * executors too. */
    MAX_LABELS_SIZE = 200 * 1000,
    MAX_HEALTH_SIZE = 16 * 1000,
    MAX_URL_SIZE = 1000,
    MAX_PROFILE_SIZE = 1000,
    MAX_PROFILES = 256,
    MAX_TOKEN_SIZE = 128,
};

static bool check_size(const char *what, size_t size, size_t most, GError **error)
{
    return size <= most ||
           fail_with(error, "%s is too large to store: %zu bytes, where %zu are allowed", what,
                     size, most);
}

static bool check_count(const char *what, int32_t value, int32_t least, GError **error)
{
    return value >= least || fail_with(error, "%s must be from 1 to %d", what, INT32_MAX);
}

static bool check_endpoint(const Fs__Endpoint *endpoint, GError **error)
{
    return (host_is_valid(endpoint->host) && endpoint->port > 0 && endpoint->port <= UINT16_MAX) ||
           fail_with(error, "its host and port are not a valid address");
}

static bool check_amounts(Fs__ResourceAmount *const *resources, size_t count, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i++) {
        if (!check_count("the amount of a resource", resources[i]->amount, 1, error))
            return false;
        if (!g_hash_table_add(names, resources[i]->name))
            return fail_with(error, "a resource is asked for twice");
    }
    return true;
}

static bool check_command(const Fs__Command *command, GError **error)
{
    if (!*command->main_class && (command->n_arguments == 0 || !*command->arguments[0]))
        return fail_with(error, "its command is empty");
    for (size_t i = 0; i < command->n_environment; i++) {
        const char *name = command->environment[i]->name;
        if (!*name || strchr(name, '='))
            return fail_with(error, "the name of a variable is empty, or holds \"=\"");
    }
    return true;
}

static bool check_allocation(const Fs__Allocation *allocation, GError **error)
{
    return check_count("cores", allocation->cores, 1, error) &&
           check_count("memory in MiB", allocation->memory_mb, 1, error);
}

bool validate_token(const char *token, GError **error)
{
    return check_size("its token", strlen(token), MAX_TOKEN_SIZE, error);
}

bool validate_profile(const Fs__Profile *profile, size_t profiles, GError **error)
{
    if (profiles > MAX_PROFILES)
        return fail_with(error, "an app may have %d resource profiles at most", MAX_PROFILES);
    if (profile->target < 0)
        return fail_with(error, "the number of executors must not be negative");
    return check_size("a resource profile", pb_size(profile), MAX_PROFILE_SIZE, error) &&
           check_count("an executor's cores", profile->cores, 0, error) &&
           check_count("an executor's memory in MiB", profile->memory_mb, 0, error) &&
           check_amounts(profile->resources, profile->n_resources, error);
}

bool validate_app(const Fs__RegisterApplication *registration, GError **error)
{
    const Fs__ApplicationDescription *description = registration->description;
    const Fs__Endpoint *driver = registration->driver;
    if (endpoint_is_spark(driver) == (*registration->token != '\0'))
        return fail_with(error, "a registration needs either a token or a Spark driver");
    if (description->default_profile->id != 0)
        return fail_with(error, "the default profile's id must be 0");
    if ((endpoint_is_spark(driver) || driver->port != 0) && !check_endpoint(driver, error))
        return false;
    return check_size("its description", pb_size(registration), MAX_DESCRIPTION_SIZE, error) &&
           validate_token(registration->token, error) &&
           check_size("its name, user and URL",
                      strlen(description->name) + strlen(description->user) +
                          strlen(description->ui_url),
                      MAX_LABELS_SIZE, error) &&
           check_count("the most cores", description->max_cores, 0, error) &&
           validate_profile(description->default_profile, 1, error) &&
           check_command(description->command, error);
}

bool validate_driver(const Fs__RequestSubmitDriver *submission, GError **error)
{
    const Fs__DriverDescription *description = submission->description;
    return check_size("its description", pb_size(submission), MAX_DESCRIPTION_SIZE, error) &&
           validate_token(submission->token, error) &&
           check_count("a driver's cores", description->cores, 1, error) &&
           check_count("a driver's memory in MiB", description->memory_mb, 1, error) &&
           check_amounts(description->resources, description->n_resources, error) &&
           check_command(description->command, error);
}

bool validate_processes(Fs__Process *const *processes, size_t count, GError **error)
{
    if (count > 2 * MAX_BOOKINGS_PER_WORKER)
        return fail_with(error, "it lists more processes than a worker is ever given");
    for (size_t i = 0; i < count; i++) {
        const Fs__Allocation *allocation = processes[i]->allocation;
        if (allocation->cores < 0 || allocation->memory_mb < 0)
            return fail_with(error, "it lists a process with negative cores or memory");
    }
    return true;
}

bool validate_health(const Fs__WorkerDescription *found, GError **error)
{
    return check_size("its health", pb_size(found), MAX_HEALTH_SIZE, error);
}

bool validate_worker(const Fs__RegisterWorker *registration, GError **error)
{
    const Fs__WorkerDescription *description = registration->description;
    if (!validate_processes(registration->processes, registration->n_processes, error))
        return false;
    return check_size("its description", pb_size(description), MAX_WORKER_DESCRIPTION_SIZE,
                      error) &&
           check_size("its URL", strlen(description->web_ui_url), MAX_URL_SIZE, error) &&
           id_check(description->id, error) && check_endpoint(description->endpoint, error) &&
           check_allocation(description->capacity, error);
}

bool validate_active(const char *kind, const GQueue *active, int64_t most, GError **error)
{
    return active->length < most ||
           fail_with(error, "%u %s wait or run already, which is spark.firesteel.maxActive",
                     active->length, kind);
}

bool validate_room_for_peer(const struct cluster *cluster, GError **error)
{
    unsigned links = cluster->identity->max_links;
    return links == 0 || cluster->live_peers < links - links / 8 ||
           fail_with(error,
                     "%u workers and apps are registered already, which is all that "
                     "spark.firesteel.maxConnections and the limit on open files allow",
                     cluster->live_peers);
}

bool validate_link(const struct peer *holder, const struct peer *sender, GError **error)
{
    return !holder || holder == sender ||
           fail_with(error, "this link already serves another app or worker");
}
