#include "actors/master_host.h"

#include "base/address.h"
#include "base/error.h"
#include "cluster/master.h"
#include "invariants/promises.h"
#include "world/network.h"
#include "world/zookeeper.h"

enum {
    LEAVING_MS = 2000
};

struct master_host {
    struct node node;
    struct master_identity identity;
    struct master *master;
    struct master_effects effects;

    struct engine *engine;
    GQueue calls;
    struct zk_client *zk_client;
    struct alarm turn; /* the engine's */
    struct alarm exit;
    bool orderly;
    uint64_t restoring_epoch; /* of an election whose books are not whole yet, else 0 */
};

/* ---- The master ---- */

static void check_new_books(struct master_host *host)
{
    struct world *world = host->node.world;
    if (host->restoring_epoch == ledger_term(world)->epoch) {
        g_autoptr(Fs__MasterStateResponse) books = master_host_books(&host->node);
        check_books(world, books);
    }
    host->restoring_epoch = 0;
}

static void carry_out(struct master_host *host)
{
    if (host->restoring_epoch && master_state(host->master) != FS__MASTER_STATE__MASTER_STANDBY)
        check_new_books(host);
    network_carry_out(&host->node, &host->effects.traffic);
    if (host->effects.store.length > 0)
        alarm_set_in(&host->turn, 0);
    int64_t deadline_ms = master_deadline_ms(host->master);
    /* Restoring the books takes time, in which anything can happen. */
    if (host->restoring_epoch)
        deadline_ms = node_now(&host->node).steady_ms + host->node.world->shape.stride_ms;
    node_wake_at(&host->node, deadline_ms);
}

static void on_link(struct node *node, const struct link_event *event)
{
    struct master_host *host = (struct master_host *)node;
    master_on_link(host->master, node_now(node), event);
    carry_out(host);
}

static void on_time(struct node *node)
{
    struct master_host *host = (struct master_host *)node;
    master_on_time(host->master, node_now(node));
    carry_out(host);
}

static void on_store(void *context, const struct store_event *event)
{
    struct master_host *host = context;
    struct world *world = host->node.world;
    master_on_store(host->master, node_now(&host->node), event);
    if (event->kind == STORE_ELECTED) {
        world->tally->failovers += world->ledger->elections++ > 0;
        host->restoring_epoch = event->epoch->counter;
    } else if (event->kind == STORE_DEPOSED) {
        host->restoring_epoch = 0;
    }
    carry_out(host);
}

/* ---- The engine ---- */

static void exit_in_order(void *owner)
{
    struct master_host *host = owner;
    host->orderly = true;
    node_end(&host->node, "it has stopped");
}

static void take_turn(void *owner)
{
    struct master_host *host = owner;
    int64_t now_ms = node_now(&host->node).steady_ms;
    struct store_request *request;
    while ((request = g_queue_pop_head(&host->effects.store))) {
        engine_on_request(host->engine, now_ms, request);
        store_request_free(request);
    }
    engine_on_time(host->engine, now_ms);
    if (host->effects.store.length == 0)
        alarm_set_at(&host->turn, node_world_ms(&host->node, engine_deadline_ms(host->engine)));
    zk_client_call(host->zk_client, &host->calls);
    if (engine_has_left(host->engine))
        exit_in_order(host);
}

static void on_session_event(struct node *node, enum session_event event)
{
    struct master_host *host = (struct master_host *)node;
    engine_on_session(host->engine, node_now(node).steady_ms, event,
                      node->world->shape.master_settings->session_timeout_ms);
    alarm_set_in(&host->turn, 0);
}

static void on_reply(struct node *node, struct zk_call *call, const struct zk_reply *reply)
{
    struct master_host *host = (struct master_host *)node;
    engine_on_reply(host->engine, node_now(node).steady_ms, call, reply);
    alarm_set_in(&host->turn, 0);
}

/* ---- The process ---- */

static void on_sigterm(struct node *node)
{
    struct master_host *host = (struct master_host *)node;
    engine_leave(host->engine, node_now(node).steady_ms);
    alarm_set_in(&host->turn, 0);
    if (!alarm_is_set(&host->exit))
        alarm_set_in(&host->exit, LEAVING_MS);
}

static void on_end(struct node *node)
{
    struct master_host *host = (struct master_host *)node;
    alarm_cancel(&host->turn);
    alarm_cancel(&host->exit);
    zk_client_end(host->zk_client, host->orderly);
    engine_free(host->engine);
    master_free(host->master);
}

static bool is_settled(const struct node *node, const struct node *leader, GError **error)
{
    Fs__MasterState state = master_host_state(node);
    return state == (node == leader ? FS__MASTER_STATE__MASTER_ALIVE
                                    : FS__MASTER_STATE__MASTER_STANDBY) ||
           fail_with(error, "%s is %s, and the epoch is %s's", node->machine->name,
                     PB_STATE_NAME(master_state, state), leader->machine->name);
}

void master_host_start(struct machine *machine)
{
    static const struct node_class class = {on_link, on_time, on_sigterm, on_end,
                                            .is_settled = is_settled};
    struct world *world = machine->world;
    struct master_host *host = WORLD_NEW(world, struct master_host);
    node_start(&host->node, &class, machine, MASTER_PORT);
    host->turn = world_alarm(world, &host->node, take_turn, host);
    host->exit = world_alarm(world, &host->node, exit_in_order, host);

    g_autofree char *address = address_format(machine->name, MASTER_PORT);
    host->identity = (struct master_identity){
        .process_id = dice_throw(&world->dice),
        .url = world_keep(world, g_strconcat("spark://", address, NULL), g_free),
        .web_ui_url = "",
    };
    host->master = master_new(world->shape.master_settings, &host->identity, &host->effects,
                              world->shape.stride);
    struct engine_config config = {
        .dir = STORE_DIR,
        .self = PB(Candidate, .process_id = host->identity.process_id, .address = address),
        .batch_size = world->shape.batch_size,
        .cache_from = world->shape.cache_from,
        .on_event = on_store,
        .context = host,
    };
    host->engine = engine_new(&config, &host->calls);
    host->zk_client =
        zk_client_new(&host->node, (struct zk_client_observer){on_session_event, on_reply});
}

Fs__MasterState master_host_state(const struct node *node)
{
    return master_state(((const struct master_host *)node)->master);
}

bool master_host_is_restoring(const struct node *node)
{
    return ((const struct master_host *)node)->restoring_epoch != 0;
}

Fs__MasterStateResponse *master_host_books(const struct node *node)
{
    return master_snapshot(((const struct master_host *)node)->master, PB(RequestMasterState));
}

struct zk_client *master_host_zk_client(const struct node *node)
{
    return ((const struct master_host *)node)->zk_client;
}
