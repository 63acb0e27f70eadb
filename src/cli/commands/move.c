/* firesteel move */
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/documents.h"
#include "cli/invocation.h"
#include "client/inputs.h"

static bool read_flags(Fs__RequestMove *order, const struct arguments *arguments, GError **error)
{
    order->queue = (char *)flag_value(arguments, "queue");
    order->sets_priority = flag_is_set(arguments, "priority");
    if (order->queue ? !*order->queue : !order->sets_priority)
        return fail_with(error, "give --queue NAME, --priority N, or both");
    return check_text("--queue", order->queue, error) &&
           flag_number(arguments, "priority", INT32_MIN, &order->priority, error);
}

static int run(struct invocation *invocation, GError **error)
{
    Fs__RequestMove *order = PB(RequestMove);
    if (!read_flags(order, &invocation->arguments, error))
        return STATUS_USAGE;
    g_autoptr(Fs__DetailsResponse) before =
        invocation_find(invocation, *invocation->arguments.operands, error);
    if (!before)
        return STATUS_FAILED;
    order->id = (char *)details_id(before);
    g_autoptr(Fs__Message) answer =
        invocation_ask(invocation, order, FS__MESSAGE__BODY_ANSWER, error);
    g_autoptr(Fs__DetailsResponse) after =
        answer ? invocation_find(invocation, order->id, error) : NULL;
    if (!after)
        return STATUS_FAILED;

    const Fs__QueueChoice *choice = details_app(after) ? after->app->queue : after->driver->queue;
    if (invocation->json)
        print_json(details_document(after));
    else
        print_text(g_strdup_printf("%s is in queue %s, with priority %d\n", order->id,
                                   choice->queue, choice->priority));
    return STATUS_OK;
}

static const struct flag flags[] = {
    {"queue", "NAME", "Its new queue", 0},
    {"priority", "N", "Its new priority; higher goes first", 0},
    {0},
};

const struct command command_move = {
    .name = "move",
    .summary = "Change the queue or the priority of an app or a driver",
    .usage = {"ID"},
    .details = "It may be waiting or running. A driver and its own app move together.",
    .example = "firesteel move app-20260106055708-0003 --queue etl --priority 10",
    .operands = OPERAND_APP | OPERAND_DRIVER,
    .flags = {flags},
    .run = run,
};
