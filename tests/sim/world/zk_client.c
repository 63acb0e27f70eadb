#include "world/zk_client.h"

#include "world/pipe.h"
#include "world/trace.h"
#include "world/zookeeper.h"

struct zk_client {
    struct zk_connection connection;
    struct node *node;
    struct zookeeper *server;
    struct zk_client_observer observer;
    int64_t timeout_ms;

    struct zk_session *session; /* NULL until a server has granted one */
    bool connected;
    bool broken;          /* the connection has broken, and the client has not noticed yet */
    GQueue in_flight;     /* owns the calls */
    struct pipe requests; /* borrows them */
    struct pipe replies;  /* of struct zk_answer; NULL stands for a watch that has fired */

    struct alarm connect;
    struct alarm loss;
    struct alarm renewal;
};

/* A write that reaches the server after its connection has broken. */
struct late_write {
    struct zk_session *session;
    GPtrArray *ops;
    struct alarm arrival;
};

static bool reaches_server(const struct zk_client *client)
{
    return path_is_open(client->node->machine, client->server->node.machine);
}

static int64_t latency_ms(const struct zk_client *client)
{
    return path_latency_ms(client->node->machine, client->server->node.machine);
}

/* ---- Calls ---- */

static void on_request(void *owner, void *call)
{
    struct zk_client *client = owner;
    if (!client->session->ended)
        pipe_push(&client->replies, zk_session_serve(client->session, call));
}

static void on_reply(void *owner, void *item)
{
    struct zk_client *client = owner;
    struct zk_answer *answer = item;
    if (answer)
        client->observer.on_reply(client->node, g_queue_pop_head(&client->in_flight),
                                  &answer->reply);
    else
        client->observer.on_session_event(client->node, SESSION_WATCH_FIRED);
    zk_answer_free(answer);
}

static void on_watch_fired(struct zk_connection *connection)
{
    pipe_push(&((struct zk_client *)connection)->replies, NULL);
}

static void fail_calls(struct zk_client *client)
{
    struct zk_call *call;
    while ((call = g_queue_pop_head(&client->in_flight)))
        client->observer.on_reply(client->node, call, &(struct zk_reply){.result = RESULT_UNKNOWN});
}

void zk_client_call(struct zk_client *client, GQueue *calls)
{
    struct zk_call *call;
    while ((call = g_queue_pop_head(calls))) {
        g_queue_push_tail(&client->in_flight, call);
        if (client->connected && !client->broken)
            pipe_push(&client->requests, call);
    }
    if (!client->connected)
        fail_calls(client);
}

/* ---- Losing the connection ---- */

static void apply_late_write(void *owner)
{
    struct late_write *late_write = owner;
    struct zk_call call = {.kind = CALL_MULTI, .ops = late_write->ops};
    if (!late_write->session->ended)
        zk_answer_free(zk_session_serve(late_write->session, &call));
}

static void delay_write(struct zk_client *client, const struct zk_call *call)
{
    struct world *world = client->node->world;
    struct late_write *late_write = WORLD_NEW(world, struct late_write);
    *late_write = (struct late_write){
        .session = client->session,
        .ops = world_keep(world, g_ptr_array_ref(call->ops), (GDestroyNotify)g_ptr_array_unref),
        .arrival = world_alarm(world, &client->server->node, apply_late_write, late_write),
    };
    alarm_set_in(&late_write->arrival, rng_magnitude(&world->rng, client->timeout_ms));
}

static void drop_connection(struct zk_client *client)
{
    client->node->in_touch_since_ms = NEVER;
    struct zk_call *call;
    while ((call = g_queue_pop_head(&client->requests.items))) {
        if (call->kind == CALL_MULTI && rng_one_in(&client->node->world->rng, 2))
            delay_write(client, call);
    }
    pipe_truncate(&client->requests, 0);
    pipe_truncate(&client->replies, 0);
    if (client->session)
        zk_session_attach(client->session, NULL);
}

void zk_client_break_connection(struct zk_client *client)
{
    if (!client->connected || client->broken)
        return;
    drop_connection(client);
    client->broken = true;
    alarm_set_in(&client->loss, latency_ms(client));
}

void zk_client_expire(struct zk_client *client)
{
    if (client->session && !client->session->ended)
        zk_session_end(client->session);
}

/* The client gives up on a server that has been silent for two thirds of the timeout. */
static void on_session_changed(struct zk_connection *connection)
{
    struct zk_client *client = (struct zk_client *)connection;
    struct rng *rng = &client->node->world->rng;
    if (reaches_server(client) && !client->session->ended)
        alarm_cancel(&client->loss);
    else if (reaches_server(client))
        alarm_set_in(&client->loss, latency_ms(client));
    else if (!alarm_is_set(&client->loss))
        alarm_set_in(&client->loss, rng_between(rng, 1, 2) * client->timeout_ms / 3);
}

static void notice_loss(void *owner)
{
    struct zk_client *client = owner;
    struct world *world = client->node->world;
    TRACE(world, "lost the connection to ZooKeeper");
    drop_connection(client);
    client->connected = client->broken = false;
    if (rng_one_in(&world->rng, 2))
        fail_calls(client);
    client->observer.on_session_event(client->node, SESSION_DISCONNECTED);
    fail_calls(client);
    alarm_set_in(&client->renewal, client->timeout_ms);
    alarm_set_in(&client->connect, rng_magnitude(&world->rng, client->timeout_ms / 8));
}

/* ---- Connecting ---- */

static void renew(void *owner)
{
    struct zk_client *client = owner;
    client->session = NULL;
    client->observer.on_session_event(client->node, SESSION_ENDED);
    alarm_set_in(&client->renewal, client->timeout_ms);
    alarm_set_in(&client->connect, latency_ms(client));
}

static void try_to_connect(void *owner)
{
    struct zk_client *client = owner;
    if (!reaches_server(client) || client->server->node.paused) {
        alarm_park(&client->connect);
        return;
    }
    if (client->session && client->session->ended) {
        renew(client);
        return;
    }
    if (!client->session)
        client->session = zk_session_open(client->server, client->node);
    TRACE(client->node->world, "connected to ZooKeeper");
    zk_session_attach(client->session, &client->connection);
    client->connected = true;
    client->node->in_touch_since_ms = world_now_ms(client->node->world);
    alarm_cancel(&client->renewal);
    client->observer.on_session_event(client->node, SESSION_CONNECTED);
}

struct zk_client *zk_client_new(struct node *node, struct zk_client_observer observer)
{
    struct world *world = node->world;
    struct zk_client *client = WORLD_NEW(world, struct zk_client);
    *client = (struct zk_client){
        .connection = {on_watch_fired, on_session_changed},
        .node = node,
        .server = world->zookeeper,
        .observer = observer,
        .timeout_ms = world->scenario.master_settings->session_timeout_ms,
        .requests = {.from = node->machine, .deliver = on_request, .owner = client},
        .replies = {.from = world->zookeeper->node.machine,
                    .deliver = on_reply,
                    .free_item = (GDestroyNotify)zk_answer_free,
                    .owner = client},
        .connect = world_alarm(world, node, try_to_connect, client),
        .loss = world_alarm(world, node, notice_loss, client),
        .renewal = world_alarm(world, node, renew, client),
    };
    pipe_connect(&client->requests, &client->server->node);
    pipe_connect(&client->replies, node);
    alarm_set_in(&client->connect, latency_ms(client));
    return client;
}

void zk_client_end(struct zk_client *client, bool orderly)
{
    bool in_touch = client->connected && !client->broken && reaches_server(client);
    drop_connection(client);
    if (orderly && in_touch && !client->server->node.paused)
        zk_client_expire(client);
    g_queue_clear_full(&client->in_flight, (GDestroyNotify)zk_call_free);
    alarm_cancel(&client->connect);
    alarm_cancel(&client->loss);
    alarm_cancel(&client->renewal);
}
