#include "client/operations.h"

#include "client/details.h"

struct operation {
    firesteel_request awaited; /* the latest exchange, and its key in the table */
    firesteel_request request; /* as the caller knows it */
    struct firesteel *client;
    enum operation_kind kind;
    char *id;
    unsigned polls;
    struct event *pause;
};

static void operation_free(void *data)
{
    struct operation *operation = data;
    event_free(operation->pause);
    g_free(operation->id);
    g_free(operation);
}

GHashTable *operations_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, operation_free);
}

static void ask(struct operation *operation, const void *body)
{
    g_hash_table_steal(operation->client->operations, &operation->awaited);
    operation->awaited = client_ask(operation->client, body);
    g_hash_table_insert(operation->client->operations, &operation->awaited, operation);
}

static void on_pause_over(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct operation *operation = data;
    ask(operation, PB(RequestDetails, .id = operation->id));
}

firesteel_request operation_start(struct firesteel *client, enum operation_kind kind,
                                  const char *id)
{
    struct operation *operation = g_new(struct operation, 1);
    *operation = (struct operation){
        .client = client,
        .kind = kind,
        .id = g_strdup(id),
        .pause = evtimer_new(loop_base(client->loop), on_pause_over, operation),
    };
    ask(operation, PB(RequestDetails, .id = operation->id));
    operation->request = operation->awaited;
    return operation->request;
}

static void finish(struct operation *operation, const void *body)
{
    g_autoptr(GBytes) answer = message_pack(body, operation->request, NULL);
    g_queue_push_tail(&operation->client->inbox, PB_UNPACK(Message, answer, NULL));
    g_hash_table_remove(operation->client->operations, &operation->awaited);
}

static void on_details(struct operation *operation, const Fs__DetailsResponse *details)
{
    /* The leader takes the start of an id as well, which a program never means. */
    if (details_worker(details) || g_strcmp0(details_id(details), operation->id) != 0)
        finish(operation, PB(Answer, .message = "no such app or driver is known"));
    else if (operation->kind == OPERATION_STATUS || details_have_ended(details))
        finish(operation, details);
    else if (operation->kind == OPERATION_RESULT)
        alarm_in(operation->pause, details_pause_ms(operation->polls++));
    else if (details_app(details))
        ask(operation, PB(RequestKillApplication, .app_id = operation->id));
    else
        ask(operation, PB(RequestKillDriver, .driver_id = operation->id));
}

bool operations_on_message(struct firesteel *client, const Fs__Message *message)
{
    struct operation *operation = g_hash_table_lookup(client->operations, &message->request_id);
    if (!operation)
        return false;
    /* Any answer to a kill means success: the leader refuses one only if its target has ended
     * since we looked, as it has when the kill is repeated after a failover. */
    if (message->body_case == FS__MESSAGE__BODY_DETAILS_RESPONSE)
        on_details(operation, message->details_response);
    else if (operation->awaited != operation->request && operation->kind == OPERATION_KILL)
        finish(operation, PB(Answer, .success = true));
    else
        finish(operation, PB(Answer, .message = "the leader did not understand the request"));
    return true;
}
