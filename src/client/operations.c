#include "client/operations.h"

#include "base/agenda.h"
#include "client/details.h"

struct operations {
    struct session *session;
    struct agenda agenda;
    GHashTable *by_request; /* latest_request -> struct operation, which it owns */
};

struct operation {
    struct operations *operations;
    uint64_t latest_request;
    uint64_t first_request;
    enum operation_kind kind;
    char *id;
    unsigned polls;
    struct timer next_poll;
};

static void operation_free(void *data)
{
    struct operation *operation = data;
    timer_cancel(&operation->next_poll);
    g_free(operation->id);
    g_free(operation);
}

struct operations *operations_new(struct session *session)
{
    struct operations *operations = g_new0(struct operations, 1);
    operations->session = session;
    operations->by_request =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, operation_free);
    agenda_init(&operations->agenda);
    return operations;
}

void operations_free(struct operations *operations)
{
    g_hash_table_unref(operations->by_request);
    agenda_clear(&operations->agenda);
    g_free(operations);
}

static void ask(struct operation *operation, const void *body)
{
    const struct operations *operations = operation->operations;
    g_hash_table_steal(operations->by_request, &operation->latest_request);
    operation->latest_request = session_ask(operations->session, body, NULL);
    g_hash_table_insert(operations->by_request, &operation->latest_request, operation);
}

static void ask_for_details(void *data)
{
    struct operation *operation = data;
    ask(operation, PB(RequestDetails, .id = operation->id));
}

uint64_t operation_start(struct operations *operations, enum operation_kind kind, const char *id)
{
    struct operation *operation = g_new(struct operation, 1);
    *operation = (struct operation){operations, .kind = kind, .id = g_strdup(id)};
    ask_for_details(operation);
    operation->first_request = operation->latest_request;
    return operation->first_request;
}

/* Frees @operation, and returns its answer. */
static Fs__Message *finish(struct operation *operation, const void *body)
{
    g_autoptr(GBytes) answer = message_pack(body, operation->first_request, NULL);
    g_hash_table_remove(operation->operations->by_request, &operation->latest_request);
    return PB_UNPACK(Message, answer, NULL);
}

static Fs__Message *on_details(struct operation *operation, int64_t now_ms,
                               const Fs__DetailsResponse *details)
{
    /* The leader also matches a part of an id, for people who type one. The library's callers
     * give whole ids, and must not kill another driver by accident. */
    if (details_worker(details) || g_strcmp0(details_id(details), operation->id) != 0)
        return finish(operation, PB(Answer, .message = "no such app or driver is known"));
    if (operation->kind == OPERATION_STATUS || details_have_ended(details))
        return finish(operation, details);
    if (operation->kind == OPERATION_RESULT)
        timer_set(&operation->next_poll, &operation->operations->agenda,
                  now_ms + details_pause_ms(operation->polls++), ask_for_details, operation);
    else if (details_app(details))
        ask(operation, PB(RequestKillApplication, .app_id = operation->id));
    else
        ask(operation, PB(RequestKillDriver, .driver_id = operation->id));
    return NULL;
}

Fs__Message *operations_on_message(struct operations *operations, int64_t now_ms,
                                   Fs__Message *message)
{
    struct operation *operation = g_hash_table_lookup(operations->by_request, &message->request_id);
    if (!operation)
        return message;
    g_autoptr(Fs__Message) reply = message;
    if (reply->body_case == FS__MESSAGE__BODY_DETAILS_RESPONSE)
        return on_details(operation, now_ms, reply->details_response);
    /* Any reply to a kill means success. The leader refuses one only if its target has ended
     * since we looked it up, which happens when the kill is sent again after a failover. */
    if (operation->kind == OPERATION_KILL && operation->latest_request != operation->first_request)
        return finish(operation, PB(Answer, .success = true));
    return finish(operation, PB(Answer, .message = "the leader did not understand the request"));
}

void operations_on_time(struct operations *operations, int64_t now_ms)
{
    agenda_run(&operations->agenda, now_ms);
}

int64_t operations_deadline_ms(const struct operations *operations)
{
    return agenda_deadline_ms(&operations->agenda);
}
