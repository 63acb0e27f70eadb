#include "client/inputs.h"

#include "base/error.h"
#include "base/units.h"
#include "net/translator.h"

/* The size of each struct in the first release, which is the smallest that a caller can pass. A
 * field that is added later must be zero in its _INIT macro, because an older library refuses a
 * struct whose unknown fields are not zero. For the same reason it must add no padding. */
#define SIZE_THROUGH(Type, field) (offsetof(Type, field) + G_SIZEOF_MEMBER(Type, field))
#define FIRST_OPTIONS_SIZE SIZE_THROUGH(struct firesteel_options, properties_file)
#define FIRST_JOB_SIZE SIZE_THROUGH(struct firesteel_job, resources)

bool check_text(const char *what, const char *text, GError **error)
{
    return !text || g_utf8_validate(text, -1, NULL) || fail_with(error, "%s is not UTF-8", what);
}

/* Copies @given over the defaults in @ours. Both start with their size. */
static bool copy_versioned_struct(void *ours, const void *given, size_t first_size,
                                  const char *initializer, GError **error)
{
    size_t our_size = *(size_t *)ours;
    size_t size = given ? *(const size_t *)given : 0;
    if (size < first_size)
        return fail_with(error, "the struct does not start from %s", initializer);
    for (size_t i = our_size; i < size; i++) {
        if (((const char *)given)[i] != 0)
            return fail_with(error, "a field is set that libfiresteel " FIRESTEEL_VERSION
                                    " does not have");
    }
    memcpy(ours, given, MIN(size, our_size));
    return true;
}

bool options_read(const struct firesteel_options *given, struct firesteel_options *options,
                  GError **error)
{
    *options = (struct firesteel_options)FIRESTEEL_OPTIONS_INIT;
    return !given || (copy_versioned_struct(options, given, FIRST_OPTIONS_SIZE,
                                            "FIRESTEEL_OPTIONS_INIT", error) &&
                      check_text("the user's name", options->user, error));
}

static bool read_job(const struct firesteel_job *given, struct firesteel_job *job, GError **error)
{
    *job = (struct firesteel_job)FIRESTEEL_JOB_INIT;
    if (!copy_versioned_struct(job, given, FIRST_JOB_SIZE, "FIRESTEEL_JOB_INIT", error))
        return false;
    if (!job->command || !job->command[0])
        return fail_with(error, "the job has no command");
    for (const char *const *argument = job->command; *argument; argument++) {
        if (!check_text("an argument of the command", *argument, error))
            return false;
    }
    if (job->memory_mb < 1)
        return fail_with(error, "memory_mb must be at least 1");
    if (job->gpus < 0)
        return fail_with(error, "gpus must not be negative");
    if (job->priority < INT32_MIN || job->priority > INT32_MAX)
        return fail_with(error, "priority must be from %d to %d", INT32_MIN, INT32_MAX);
    return check_text("the job's name", job->name, error) &&
           check_text("the queue's name", job->queue, error);
}

GStrv split_assignment(const char *what, const char *assignment, GError **error)
{
    if (!check_text(what, assignment, error))
        return NULL;
    if (*assignment != '=' && strchr(assignment, '='))
        return g_strsplit(assignment, "=", 2);
    fail_with(error, "%s is not NAME=VALUE: \"%s\"", what, assignment);
    return NULL;
}

static bool read_environment(const struct firesteel_job *job, GPtrArray *variables, GError **error)
{
    for (const char *const *entry = job->environment; entry && *entry; entry++) {
        g_auto(GStrv) parts = split_assignment("a variable", *entry, error);
        if (!parts)
            return false;
        g_ptr_array_add(variables, pb_copy(PB(Variable, .name = parts[0], .value = parts[1])));
    }
    return true;
}

static void add_variable(GPtrArray *variables, const char *name, const char *value)
{
    if (value && *value && g_utf8_validate(value, -1, NULL))
        g_ptr_array_add(variables,
                        pb_copy(PB(Variable, .name = (char *)name, .value = (char *)value)));
}

/* These come last, and so override the same names in the job's own environment. */
static void add_queue_variables(const struct firesteel_job *job, GPtrArray *variables)
{
    g_autofree char *priority = job->priority ? g_strdup_printf("%d", (int)job->priority) : NULL;
    add_variable(variables, QUEUE_VARIABLE, job->queue);
    add_variable(variables, PRIORITY_VARIABLE, priority);
}

static bool read_resources(const struct firesteel_job *job, GPtrArray *resources, GError **error)
{
    if (job->gpus > 0)
        g_ptr_array_add(resources, pb_copy(PB(ResourceAmount, .name = "gpu", .amount = job->gpus)));
    for (const char *const *entry = job->resources; entry && *entry; entry++) {
        g_auto(GStrv) parts = split_assignment("a resource", *entry, error);
        int64_t amount;
        if (!parts)
            return false;
        if (!parse_integer(parts[1], 1, INT32_MAX, &amount, error)) {
            g_prefix_error(error, "the resource %s: ", parts[0]);
            return false;
        }
        g_ptr_array_add(resources,
                        pb_copy(PB(ResourceAmount, .name = parts[0], .amount = (int32_t)amount)));
    }
    return true;
}

/* Describes one process of the job. That is a whole driver, or the template of an app's
 * executors. @driver_id names the driver that we run in, if any. */
static Fs__DriverDescription *describe_process(const struct firesteel_job *job,
                                               const char *driver_id, GError **error)
{
    g_autoptr(GPtrArray) variables = g_ptr_array_new_with_free_func(pb_free);
    g_autoptr(GPtrArray) resources = g_ptr_array_new_with_free_func(pb_free);
    add_variable(variables, APP_DRIVER_VARIABLE, driver_id);
    if (!read_environment(job, variables, error) || !read_resources(job, resources, error))
        return NULL;
    add_queue_variables(job, variables);
    Fs__Command *command = PB(Command, .n_arguments = g_strv_length((char **)job->command),
                              .arguments = (char **)job->command, PB_ARRAY(environment, variables));
    Fs__DriverDescription *process =
        PB(DriverDescription, .name = (char *)job->name, .cores = job->cores,
           .memory_mb = job->memory_mb, PB_ARRAY(resources, resources), .command = command,
           .supervise = job->supervise);
    /* A master closes the link on a frame that is too large, with no reason given. So a description
     * that is clearly too large to store is refused here. */
    if (pb_size(process) > MAX_FRAME_SIZE / 4) {
        fail_with(error, "its description is too large to store: %zu bytes", pb_size(process));
        return NULL;
    }
    return pb_copy(process);
}

Fs__DriverDescription *job_as_driver(const struct firesteel_job *given, GError **error)
{
    struct firesteel_job job;
    return read_job(given, &job, error) ? describe_process(&job, NULL, error) : NULL;
}

Fs__ApplicationDescription *job_as_app(const struct firesteel_job *given, const char *user,
                                       GError **error)
{
    struct firesteel_job job;
    g_autoptr(Fs__DriverDescription) process =
        read_job(given, &job, error)
            ? describe_process(&job, g_getenv("FIRESTEEL_DRIVER_ID"), error)
            : NULL;
    if (!process)
        return NULL;
    Fs__Profile *profile =
        PB(Profile, .cores = job.cores, .memory_mb = job.memory_mb, .target = job.executors,
           .n_resources = process->n_resources, .resources = process->resources);
    char *name = *process->name ? process->name : process->command->arguments[0];
    return pb_copy(PB(ApplicationDescription, .name = name, .user = (char *)user,
                      .default_profile = profile, .command = process->command,
                      .run_to_completion = job.run_to_completion));
}
