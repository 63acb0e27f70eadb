#include "actors/native_client.h"

#include "actors/queue_orders.h"
#include "actors/workload.h"
#include "base/address.h"
#include "base/error.h"
#include "client/session.h"
#include "world/network.h"
#include "world/trace.h"

struct native_client {
    struct node node;
    GPtrArray *masters;
    struct traffic traffic;
    struct session *session;
    GPtrArray *requests;    /* unanswered */
    struct submission *app; /* NULL unless it has registered one */
    struct entry *entry;    /* NULL until it knows the app's id */
    bool done;
};

static void check_update_is_new(const struct native_client *client, const Fs__Message *update)
{
    if (update->body_case != FS__MESSAGE__BODY_EXECUTOR_UPDATED)
        return;
    const struct run *run = entry_run(client->entry, update->executor_updated->id);
    REQUIRE(client->node.world, !run->app_heard_end, TRUTH, "%s hears of executor %u after its end",
            client->entry->id, run->number);
}

static void send_request(struct native_client *client, struct request *request)
{
    if (!request)
        return;
    g_autofree char *token =
        g_strdup_printf("%" G_GUINT64_FORMAT, rng_next(&client->node.world->rng));
    request->id = session_ask(client->session, request->body, token);
    g_ptr_array_add(client->requests, request);
}

static void read_inbox(struct native_client *client, const Fs__Message *message)
{
    if (message->request_id != 0) {
        const struct request *request = requests_take(client->requests, message->request_id);
        check_answer(&client->node, request, message);
        send_request(client, workload_follow_up(&client->node, request));
        client->done |= request_is(request, UnregisterApplication);
    } else if (message->body_case == FS__MESSAGE__BODY_REGISTERED_APPLICATION) {
        client->entry = check_id(client->app, message->registered_application->app_id);
    } else {
        check_update_is_new(client, message);
        check_app_update(client->app, client->entry, message);
        client->done |= message->body_case == FS__MESSAGE__BODY_APPLICATION_REMOVED;
    }
}

static void carry_out(struct native_client *client)
{
    for (Fs__Message *message; (message = session_take(client->session)); pb_free(message))
        read_inbox(client, message);
    network_carry_out(&client->node, &client->traffic);
    node_wake_at(&client->node, session_deadline_ms(client->session));
    if (client->done)
        node_end(&client->node, "its app has ended");
}

static void on_link(struct node *node, const struct link_event *event)
{
    struct native_client *client = (struct native_client *)node;
    session_on_link(client->session, node_now(node).steady_ms, event);
    carry_out(client);
}

static void on_time(struct node *node)
{
    struct native_client *client = (struct native_client *)node;
    session_on_time(client->session, node_now(node).steady_ms);
    carry_out(client);
}

static void ask(struct native_client *client, struct request *request)
{
    send_request(client, request);
    carry_out(client);
}

static void on_user_action(struct node *node)
{
    struct native_client *client = (struct native_client *)node;
    struct rng *rng = &node->world->rng;
    if (node->world->scenario.has_queues && rng_one_in(rng, 4))
        ask(client, queue_orders_draw(node->world));
    else if (rng_one_in(rng, 6))
        ask(client, workload_operator_request(node));
    else if (client->entry && rng_one_in(rng, 2))
        ask(client, workload_app_request(client->entry));
    else
        ask(client, workload_submitter_request(node));
}

void native_client_ask(struct node *node, struct request *request)
{
    ask((struct native_client *)node, request);
}

void native_client_ask_step_down(struct node *node)
{
    struct native_client *client = (struct native_client *)node;
    const Fs__Message *leader = follower_leader(session_follower(client->session));
    if (leader)
        ask(client, request_new(node->world, PB(RequestStepDown, .epoch = leader->epoch)));
}

static void on_end(struct node *node)
{
    struct native_client *client = (struct native_client *)node;
    session_free(client->session);
    traffic_clear(&client->traffic);
    g_ptr_array_unref(client->masters);
}

static bool is_settled(const struct node *node, const struct node *leader G_GNUC_UNUSED,
                       GError **error)
{
    const struct native_client *client = (const struct native_client *)node;
    if (client->requests->len > 0)
        return fail_with(error, "%s waits for an answer", node->machine->name);
    if (!client->app)
        return true;
    if (!client->entry || !client->entry->live)
        return fail_with(error, "%s has not heard what became of it", client->app->name);
    FOR_EACH_VALUE (struct run, run, client->entry->runs) {
        if (run->on_machine != (run->app_heard_start && !run->app_heard_end))
            return fail_with(error, "%s has not heard that executor %u %s", client->entry->id,
                             run->number, run->on_machine ? "runs" : "has ended");
    }
    return true;
}

void native_client_start(struct machine *machine)
{
    static const struct node_class class = {on_link, on_time, .on_end = on_end,
                                            .on_user_action = on_user_action,
                                            .is_settled = is_settled};
    struct world *world = machine->world;
    struct native_client *client = WORLD_NEW(world, struct native_client);
    node_start(&client->node, &class, machine, 0);
    client->masters = address_parse_masters(world->scenario.worker_settings->master_url, NULL);
    client->session = session_new(client->masters, &client->traffic);
    client->requests = world_array(world);
    if (world->scenario.has_queues && !world->ledger->queue_file && !world->faults_stopped)
        send_request(client, queue_orders_draw(world));
    if (!rng_one_in(&world->rng, 4)) {
        client->app = workload_app(&client->node);
        session_register(client->session,
                         PB(RegisterApplication, .token = (char *)client->app->name,
                            .description = client->app->app));
    }
    carry_out(client);
}
