/* firesteel logs */
#include "base/collections.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/invocation.h"
#include "cli/log_tailer.h"

enum {
    EVERY_EXECUTOR = -1
};

struct reader {
    struct invocation *invocation;
    struct output_queue *output;
    struct log_tailer *tailer;
    int64_t executor;
    bool follows;
    bool has_found; /* whether a process that has logs has been found */
};

static void await_tailer(const struct reader *reader)
{
    client_run_until(reader->invocation->client, log_tailer_is_done, reader->tailer, -1);
}

static void read_process(struct reader *reader, const Fs__ProcessId *id, const char *worker_id,
                         const char *web_url, bool ended)
{
    reader->has_found = true;
    if (reader->follows && !ended)
        log_tailer_follow(reader->tailer, id, worker_id, web_url);
    else
        log_tailer_finish(reader->tailer, id, worker_id, web_url, NULL);
    if (!reader->follows)
        await_tailer(reader);
}

static int compare_numbers(const void *a, const void *b)
{
    const Fs__Placement *const *left = a;
    const Fs__Placement *const *right = b;
    return COMPARE((*left)->process->id->number, (*right)->process->id->number);
}

/* Returns whether the one executor that was asked for has ended. */
static bool read_executors(struct reader *reader, const Fs__AppSummary *app)
{
    g_autoptr(GPtrArray) executors = g_ptr_array_new();
    for (size_t i = 0; i < app->n_executors; i++)
        g_ptr_array_add(executors, app->executors[i]);
    g_ptr_array_sort(executors, compare_numbers);
    FOR_EACH_VALUE (const Fs__Placement, executor, executors) {
        const Fs__Process *process = executor->process;
        bool is_the_one = process->id->number == reader->executor;
        bool ended = process_has_ended(process->status);
        if (is_the_one || reader->executor == EVERY_EXECUTOR)
            read_process(reader, process->id, executor->worker_id, executor->worker_web_ui_url,
                         ended);
        if (is_the_one)
            return ended;
    }
    return false;
}

/* Returns whether there is nothing more to follow. */
static bool read_details(const Fs__DetailsResponse *details, void *context)
{
    struct reader *reader = context;
    const Fs__DriverSummary *driver = details_driver(details);
    bool ended = details_have_ended(details);
    if (!driver)
        ended |= read_executors(reader, details->app);
    else if (*driver->worker_id)
        read_process(reader, PB(ProcessId, .driver = true, .owner = driver->id), driver->worker_id,
                     driver->worker_web_ui_url, ended);
    log_tailer_finish_unfollowed(reader->tailer);
    return ended || output_queue_status(reader->output, NULL) != STATUS_OK;
}

static int read_logs(struct reader *reader, const Fs__DetailsResponse *details, GError **error)
{
    const char *id = details_id(details);
    if (reader->follows)
        pb_free(invocation_watch(reader->invocation, id, read_details, reader, error));
    else
        read_details(details, reader);
    log_tailer_finish_all(reader->tailer);
    await_tailer(reader);

    if (*error)
        return STATUS_FAILED;
    if (!reader->has_found && reader->executor != EVERY_EXECUTOR) {
        fail_with(error, "the leader knows no executor %d of %s", (int)reader->executor, id);
        return STATUS_FAILED;
    }
    if (!reader->has_found)
        print_note("there are no logs, as nothing of %s is known to have run", id);
    return log_tailer_has_failed(reader->tailer) ? STATUS_FAILED
                                                 : output_queue_status(reader->output, error);
}

static int run(struct invocation *invocation, GError **error)
{
    const struct arguments *arguments = &invocation->arguments;
    struct reader reader = {invocation, .executor = EVERY_EXECUTOR,
                            .follows = flag_is_set(arguments, "follow")};
    struct log_style style = {.json = invocation->json, .last_lines = ALL_LINES};
    g_autofree char *id = g_strdup(*arguments->operands);
    char *slash = strchr(id, '/');
    if (!flag_number(arguments, "tail", 0, &style.last_lines, error))
        return STATUS_USAGE;
    if (slash && !parse_integer(slash + 1, 0, INT32_MAX, &reader.executor, error)) {
        g_prefix_error(error, "the executor in %s: ", id);
        return STATUS_USAGE;
    }
    g_autoptr(Fs__DetailsResponse) details =
        invocation_find(invocation, g_strdelimit(id, "/", '\0'), error);
    if (!details)
        return STATUS_FAILED;
    if (slash && !details_app(details)) {
        fail_with(error, "%s is a driver, and only an app has executors", details_id(details));
        return STATUS_FAILED;
    }

    style.whole_lines = details_app(details) && !slash;
    style.labelled =
        flag_is_set(arguments, "label") || (style.whole_lines && invocation->screen.width > 0);
    g_autoptr(OutputQueue) output = reader.output = output_queue_new(invocation->client->loop);
    g_autoptr(LogTailer) tailer = reader.tailer = log_tailer_new(invocation->client, output, style);
    return read_logs(&reader, details, error);
}

static const struct flag flags[] = {
    {"follow", NULL, "Go on until it has ended", 'f'},
    {"tail", "N", "Start with the last N lines of each log", 'n'},
    {"label", NULL, "Start each line with its executor's number", 0},
    {0},
};

const struct command command_logs = {
    .name = "logs",
    .summary = "Print the output of a driver, or of an app's executors",
    .usage = {"ID", "APP/EXECUTOR"},
    .details = "Their stdout goes to stdout, and their stderr to stderr. It is read from the\n"
               "workers' web ports, or else through the leader if it has spark.ui.reverseProxy.",
    .example = "firesteel logs -f driver-20260106055708-0003",
    .operands = OPERAND_APP | OPERAND_DRIVER | OPERAND_ENDED,
    .flags = {flags},
    .run = run,
};
