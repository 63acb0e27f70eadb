/* firesteel step-down */
#include "cli/commands/commands.h"
#include "cli/invocation.h"

/* Whether we have a leader whose epoch is not @old, which may be NULL. */
static bool has_other_leader(struct firesteel *client, void *old)
{
    return client_leader(client) && !(old && pb_equal(client_leader(client)->epoch, old));
}

static int run(struct invocation *invocation, GError **error)
{
    struct firesteel *client = invocation->client;
    if (!invocation_wait(invocation, has_other_leader, NULL, error))
        return STATUS_FAILED;
    g_autoptr(Fs__Message) old = pb_copy(client_leader(client));
    if (!invocation_await(invocation, client_ask(client, PB(RequestStepDown, .epoch = old->epoch)),
                          error) ||
        !invocation_wait(invocation, has_other_leader, old->epoch, error))
        return STATUS_FAILED;

    const char *url = client_leader(client)->master_changed->url;
    if (g_str_equal(url, old->master_changed->url))
        print_note("there is no standby, so the same one leads again");
    g_autofree char *line = terminal_text(url);
    if (invocation->json)
        print_json(json_pack("{ss}", "leader", url));
    else
        print_text(g_strconcat(line, "\n", NULL));
    return STATUS_OK;
}

const struct command command_step_down = {
    .name = "step-down",
    .summary = "Make the leader hand over to the next master",
    .details = "The leader becomes a standby, and the new leader's URL is printed.",
    .example = "firesteel step-down --master spark://m1:7077,m2:7077,m3:7077",
    .run = run,
};
