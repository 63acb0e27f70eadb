/* firesteel drain */
#include "base/address.h"
#include "base/collections.h"
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/documents.h"
#include "cli/invocation.h"

/* Adds the workers that have @name as their host or address. A dead one counts only if it is still
 * drained, since that can be undone. */
static bool add_by_host(GPtrArray *ids, const Fs__MasterStateResponse *state, const char *name,
                        bool undo)
{
    unsigned before = ids->len;
    for (size_t i = 0; i < state->n_workers; i++) {
        const Fs__WorkerDescription *worker = state->workers[i]->description;
        g_autofree char *address = address_format(worker->endpoint->host, worker->endpoint->port);
        bool dead = state->workers[i]->state == FS__WORKER_STATE__WORKER_DEAD;
        if ((!dead || (undo && state->workers[i]->drained)) &&
            (g_ascii_strcasecmp(name, worker->endpoint->host) == 0 ||
             g_ascii_strcasecmp(name, address) == 0))
            g_ptr_array_add(ids, g_strdup(worker->id));
    }
    return ids->len > before;
}

static GPtrArray *find_workers(struct invocation *invocation, bool undo, GError **error)
{
    g_autoptr(Fs__Message) reply =
        invocation_ask(invocation, PB(RequestMasterState, .lists = FS__LISTS__LISTS_WORKERS),
                       FS__MESSAGE__BODY_MASTER_STATE_RESPONSE, error);
    if (!reply)
        return NULL;
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
    for (char **name = invocation->arguments.operands; *name; name++) {
        if (add_by_host(ids, reply->master_state_response, *name, undo))
            continue;
        g_autoptr(Fs__DetailsResponse) details = invocation_find(invocation, *name, error);
        if (!details)
            return NULL;
        g_ptr_array_add(ids, g_strdup(details_id(details)));
    }
    return g_steal_pointer(&ids);
}

static bool is_idle(const Fs__DetailsResponse *details, void *announced)
{
    size_t processes = details->worker->n_processes;
    if (processes > 0 && processes != *(size_t *)announced)
        print_note("processes left on %s: %zu", details_id(details), processes);
    *(size_t *)announced = processes;
    return processes == 0;
}

static char *outcome_line(const Fs__WorkerSummary *worker)
{
    const char *id = worker->description->id;
    if (!worker->drained)
        return g_strdup_printf("%s is no longer drained\n", id);
    return g_strdup_printf("%s is drained, and runs %zu %s\n", id, worker->n_processes,
                           worker->n_processes == 1 ? "process" : "processes");
}

static int report(struct invocation *invocation, GPtrArray *ids, GError **error)
{
    g_autoptr(json_t) documents = json_array();
    FOR_EACH_VALUE (const char, id, ids) {
        g_autoptr(Fs__DetailsResponse) details =
            flag_is_set(&invocation->arguments, "wait")
                ? invocation_watch(invocation, id, is_idle, &(size_t){0}, error)
                : invocation_find(invocation, id, error);
        if (!details)
            return STATUS_FAILED;
        json_array_append_new(documents, details_document(details));
        if (!invocation->json)
            print_text(outcome_line(details->worker));
    }
    if (invocation->json)
        print_json(g_steal_pointer(&documents));
    return STATUS_OK;
}

static int run(struct invocation *invocation, GError **error)
{
    bool undo = flag_is_set(&invocation->arguments, "undo");
    if (undo && flag_is_set(&invocation->arguments, "wait")) {
        fail_with(error, "--wait does not go with --undo");
        return STATUS_USAGE;
    }
    g_autoptr(GPtrArray) ids = find_workers(invocation, undo, error);
    if (!ids)
        return STATUS_FAILED;
    FOR_EACH_VALUE (char, id, ids) {
        g_autoptr(Fs__Message) answer =
            invocation_ask(invocation, PB(RequestDrain, .worker_id = id, .drained = !undo),
                           FS__MESSAGE__BODY_ANSWER, error);
        if (!answer)
            return STATUS_FAILED;
    }
    return report(invocation, ids, error);
}

static const struct flag flags[] = {
    {"wait", NULL, "Return only when they run nothing", 0},
    {"undo", NULL, "Let them take work again", 0},
    {0},
};

const struct command command_drain = {
    .name = "drain",
    .summary = "Give workers no new work, or undo that",
    .usage = {"WORKER..."},
    .details = "Their executors and drivers keep running. A WORKER is an id, a HOST:PORT, or a\n"
               "host, which means every worker on it.",
    .example = "firesteel drain --wait node7",
    .operands = OPERAND_WORKER | OPERAND_MANY,
    .flags = {flags},
    .run = run,
};
