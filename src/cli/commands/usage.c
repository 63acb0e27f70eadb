/* firesteel usage */
#include "base/error.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/invocation.h"
#include "cli/queue_documents.h"
#include "cli/queue_tables.h"

enum {
    DAY_MS = 24 * 3600 * 1000
};

enum grouping {
    BY_QUEUE,
    BY_USER,
    BY_BOTH
};

/* The leader counts back from its own clock. So a date stands for its noon, and then the two clocks
 * need not agree. */
static bool read_period(const char *text, int64_t *period_ms, GError **error)
{
    g_autofree char *noon = g_strconcat(text, "T12:00:00Z", NULL);
    g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(noon, NULL);
    if (date)
        *period_ms = g_get_real_time() / 1000 - g_date_time_to_unix(date) * 1000;
    else if (!parse_duration(text, DAY_MS, period_ms, NULL))
        return fail_with(error, "--since: \"%s\" is neither a time, as in 7d, nor YYYY-MM-DD",
                         text);
    if (*period_ms < -DAY_MS / 2)
        return fail_with(error, "--since: %s has not begun in UTC", text);
    *period_ms = MAX(*period_ms, 1); /* 0 would ask for all days */
    return true;
}

static int run(struct invocation *invocation, GError **error)
{
    const char *since = flag_value(&invocation->arguments, "since");
    const char *by = flag_value(&invocation->arguments, "by");
    unsigned grouping = BY_BOTH;
    int64_t period_ms;
    if (!read_period(since ? since : "7d", &period_ms, error))
        return STATUS_USAGE;
    if (by && !parse_choice((const char *[]){"queue", "user", NULL}, by, &grouping, error)) {
        g_prefix_error(error, "--by: ");
        return STATUS_USAGE;
    }
    g_autoptr(Fs__Message) reply =
        invocation_ask(invocation, PB(RequestUsage, .period_ms = period_ms),
                       FS__MESSAGE__BODY_USAGE_RESPONSE, error);
    if (!reply)
        return STATUS_FAILED;

    const Fs__UsageResponse *usage = reply->usage_response;
    g_autoptr(json_t) document = usage_document(usage, grouping != BY_USER, grouping != BY_QUEUE);
    if (invocation->json) {
        print_json(g_steal_pointer(&document));
        return STATUS_OK;
    }
    if (usage->n_rows > 0)
        print_text(usage_text(document, invocation->screen));
    print_note("%s was booked since the start of %s, in UTC",
               usage->n_rows > 0 ? "this" : "nothing", usage->first_day);
    return STATUS_OK;
}

static const struct flag flags[] = {
    {"since", "TIME|DATE", "Such as 30d or 2026-01-01 (default: 7d)", 0},
    {"by", "queue|user", "One row for each (default: for each pair)", 0},
    {0},
};

const struct command command_usage = {
    .name = "usage",
    .summary = "Sum the core-, memory- and GPU-hours of queues and users",
    .details = "It counts what was booked, in whole days by UTC, from the day of --since to now.",
    .example = "firesteel usage --since 30d --by user",
    .flags = {flags},
    .run = run,
};
