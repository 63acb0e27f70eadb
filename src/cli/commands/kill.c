/* firesteel kill */
#include "base/collections.h"
#include "cli/commands/commands.h"
#include "cli/documents.h"
#include "cli/invocation.h"

/* Returns the details of @target once it has ended, or the old ones if --timeout passes first. */
static Fs__DetailsResponse *await_end(struct invocation *invocation,
                                      const Fs__DetailsResponse *target)
{
    struct firesteel *client = invocation->client;
    const struct firesteel_event *result = firesteel_await(
        client, firesteel_result(client, details_id(target)), invocation->timeout_ms);
    return pb_copy(result && result->ok ? client->message->details_response : target);
}

static char *outcome_line(const Fs__DetailsResponse *before, const Fs__DetailsResponse *after)
{
    g_autoptr(json_t) document = details_document(after);
    const char *state = json_string_value(json_object_get(document, "state"));
    if (!details_have_ended(after))
        return g_strdup_printf("%s is being killed\n", details_id(after));
    return g_strdup_printf("%s %s %s\n", details_id(after),
                           details_have_ended(before) ? "was already" : "is", state);
}

static int run(struct invocation *invocation, GError **error)
{
    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func(pb_free);
    for (char **id = invocation->arguments.operands; *id; id++) {
        Fs__DetailsResponse *target = invocation_find(invocation, *id, error);
        if (!target)
            return STATUS_FAILED;
        g_ptr_array_add(targets, target);
    }
    FOR_EACH_VALUE (const Fs__DetailsResponse, target, targets) {
        if (!invocation_await(invocation, firesteel_kill(invocation->client, details_id(target)),
                              error))
            return STATUS_FAILED;
    }

    g_autoptr(json_t) documents = json_array();
    FOR_EACH_VALUE (const Fs__DetailsResponse, target, targets) {
        g_autoptr(Fs__DetailsResponse) now = await_end(invocation, target);
        json_array_append_new(documents, details_document(now));
        if (!invocation->json)
            print_text(outcome_line(target, now));
    }
    if (invocation->json)
        print_json(g_steal_pointer(&documents));
    return STATUS_OK;
}

const struct command command_kill = {
    .name = "kill",
    .summary = "Kill apps or drivers",
    .usage = {"ID..."},
    .details = "It waits for the end of each, for as long as --timeout. If any id is not known,\n"
               "it kills nothing.",
    .example = "firesteel kill driver-20260106055708-0003",
    .operands = OPERAND_APP | OPERAND_DRIVER | OPERAND_MANY,
    .run = run,
};
