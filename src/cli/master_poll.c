#include "cli/master_poll.h"

#include "base/address.h"
#include "base/collections.h"

enum {
    ANSWER_TIMEOUT_MS = 1000,
    LATE_ANSWER_MS = 250, /* for the rest, once those that matter have answered */
};

struct master_poll {
    GPtrArray *masters;
    struct switchboard *switchboard;
    struct traffic traffic;
};

static void polled_master_free(void *data)
{
    struct polled_master *master = data;
    g_free(master->address);
    g_free(master->problem);
    pb_free(master->state);
    g_free(master);
}

static void ask_master(struct master_poll *poll, const struct address *address, bool listed)
{
    struct polled_master *master = g_new(struct polled_master, 1);
    *master = (struct polled_master){
        .address = address_format(address->host, address->port),
        .listed = listed,
        .problem = g_strdup("does not answer"),
        .link = traffic_dial(&poll->traffic, address->host, address->port, NULL),
    };
    g_ptr_array_add(poll->masters, master);
    traffic_send(&poll->traffic, master->link,
                 message_pack(PB(RequestMasterState, .brief = true), 1, NULL));
    switchboard_carry_out(poll->switchboard, &poll->traffic);
}

static char *find_problem(const struct link_event *event, const Fs__Message *message,
                          const Fs__MasterStateResponse *state)
{
    if (state)
        return state->store->connected ? NULL : g_strdup("cannot reach its store");
    if (message && message_is_refusal(message))
        return g_strconcat(REJECTION_PREFIX, message->answer->message, NULL);
    if (event->failure)
        return g_strconcat(REJECTION_PREFIX, event->failure, NULL);
    if (event->unresolved)
        return g_strdup(UNRESOLVED);
    return g_strdup(event->kind == LINK_REFUSED ? "refuses connections" : "does not answer");
}

static void on_link(void *context, const struct link_event *event)
{
    const struct master_poll *poll = context;
    FOR_EACH_VALUE (struct polled_master, master, poll->masters) {
        if (master->link != event->link || event->kind == LINK_OPENED)
            continue;
        master->link = NO_LINK;
        g_autoptr(Fs__Message) message =
            event->kind == LINK_MESSAGE ? PB_UNPACK(Message, event->message, NULL) : NULL;
        if (message && message->body_case == FS__MESSAGE__BODY_MASTER_STATE_RESPONSE)
            master->state = pb_copy(message->master_state_response);
        g_free(master->problem);
        master->problem = find_problem(event, message, master->state);
    }
}

static bool all_have_answered(struct firesteel *client G_GNUC_UNUSED, void *masters)
{
    FOR_EACH_VALUE (const struct polled_master, master, (GPtrArray *)masters) {
        if (master->link != NO_LINK)
            return false;
    }
    return true;
}

static bool leads(const struct polled_master *master)
{
    return master->state && master->state->state != FS__MASTER_STATE__MASTER_STANDBY;
}

/* Whether the leader and its standbys have answered, so that a silent master is one that has left
 * the election. It is also true if a master has been elected since it answered, which makes the
 * whole poll out of date. */
static bool enough_have_answered(struct firesteel *client, void *masters)
{
    const Fs__Message *announcement = client_leader(client);
    const struct polled_master *leader = NULL;
    size_t candidates = 0;
    FOR_EACH_VALUE (const struct polled_master, master, (GPtrArray *)masters) {
        candidates += !master->problem;
        if (master->state && announcement &&
            g_str_equal(master->state->url, announcement->master_changed->url))
            leader = master;
    }
    return all_have_answered(client, masters) ||
           (leader && (!leads(leader) || candidates >= leader->state->n_line));
}

static void await_answers(struct firesteel *client, GPtrArray *masters)
{
    if (client_run_until(client, enough_have_answered, masters, ANSWER_TIMEOUT_MS))
        client_run_until(client, all_have_answered, masters, LATE_ANSWER_MS);
}

/* The user's URL may name a master differently than the master names itself, such as localhost for
 * 127.0.0.1. So this also compares the URL in each answer. */
static bool has_asked(const struct master_poll *poll, const char *address)
{
    g_autofree char *url = g_strconcat("spark://", address, NULL);
    FOR_EACH_VALUE (const struct polled_master, master, poll->masters) {
        if (g_str_equal(master->address, address) ||
            (master->state && g_str_equal(master->state->url, url)))
            return true;
    }
    return false;
}

static void ask_other_candidates(struct master_poll *poll, const Fs__MasterStateResponse *state)
{
    for (size_t i = 0; i < state->n_line; i++) {
        g_autoptr(Address) address = address_parse(state->line[i]->address, 0, NULL);
        if (address && !has_asked(poll, state->line[i]->address))
            ask_master(poll, address, false);
    }
}

GPtrArray *master_poll_run(struct firesteel *client)
{
    struct master_poll poll = {.masters = g_ptr_array_new_with_free_func(polled_master_free)};
    poll.switchboard = client_switchboard(
        client, (struct switchboard_owner){.on_event = on_link, .context = &poll});
    FOR_EACH_VALUE (const struct address, address, client->masters)
        ask_master(&poll, address, true);
    await_answers(client, poll.masters);

    FOR_EACH_VALUE (struct polled_master, master, poll.masters) {
        if (master->state)
            ask_other_candidates(&poll, master->state);
        else if (master->listed)
            master->link = NO_LINK;
    }
    await_answers(client, poll.masters);
    switchboard_free(poll.switchboard);
    return poll.masters;
}

const struct polled_master *master_poll_leader(GPtrArray *poll)
{
    const struct polled_master *leader = NULL;
    FOR_EACH_VALUE (const struct polled_master, master, poll) {
        if (leads(master) &&
            (!leader || master->state->epoch->counter > leader->state->epoch->counter))
            leader = master;
    }
    return leader;
}

char *master_poll_describe(GPtrArray *poll)
{
    GString *text = g_string_new(NULL);
    FOR_EACH_VALUE (const struct polled_master, master, poll) {
        g_string_append_printf(text, "%s%s%s", text->len ? ", " : "", master->address,
                               master->listed ? "" : " (not in the URL)");
        if (master->state)
            g_string_append(text, leads(master) ? " leads" : " stands by");
        if (master->problem)
            g_string_append_printf(text, " %s%s", master->state ? "but " : "", master->problem);
    }
    return g_string_free(text, FALSE);
}
