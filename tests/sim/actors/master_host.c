#include "actors/master_host.h"

#include "base/address.h"
#include "base/error.h"
#include "ha/zookeeper/glue.h"
#include "invariants/promises.h"
#include "master/glue.h"
#include "settings/reload.h"
#include "world/network.h"
#include "world/zookeeper.h"

struct master_host {
    struct node node;
    struct settings settings; /* a shallow copy of the scenario's */
    struct master_identity identity;
    struct master_glue glue;
    struct alarm exit;
    bool orderly;
    uint64_t loading_epoch; /* of an election whose records are still being loaded, else 0 */
    GHashTable *reported;   /* the records that the engine has given the master, by key */

    struct zk_glue zk_glue;
    struct zk_client *zk_client;
    struct alarm zk_timer;
};

/* ---- What the master's glue runs on ---- */

static void note_records(struct master_host *host, const struct store_event *event)
{
    if (!event->adds_to_earlier)
        g_hash_table_remove_all(host->reported);
    FOR_EACH_VALUE (struct record, record, event->records) {
        g_autofree char *key = g_strconcat(folder_name(record->folder), "/", record->id, NULL);
        if (record->value)
            g_hash_table_insert(host->reported, g_steal_pointer(&key), g_bytes_ref(record->value));
        else
            g_hash_table_remove(host->reported, key);
    }
}

static struct instant begin_step(void *owner, const struct store_event *event)
{
    struct master_host *host = owner;
    struct world *world = host->node.world;
    if (event && event->records)
        note_records(host, event);
    if (event && event->kind == STORE_ELECTED) {
        if (event->epoch->counter == ledger_term(world)->epoch)
            check_reported_records(world, host->reported);
        world->stats->failovers += world->ledger->elections++ > 0;
        host->loading_epoch = event->epoch->counter;
    } else if (event && event->kind == STORE_DEPOSED) {
        host->loading_epoch = 0;
    }
    return node_now(&host->node);
}

static void check_loaded_state(struct master_host *host)
{
    struct world *world = host->node.world;
    if (host->loading_epoch == ledger_term(world)->epoch) {
        g_autoptr(Fs__MasterStateResponse) snapshot = master_host_snapshot(&host->node);
        check_snapshot(world, snapshot);
    }
    host->loading_epoch = 0;
}

static void end_step(void *owner, struct traffic *traffic)
{
    struct master_host *host = owner;
    if (host->loading_epoch && master_host_state(&host->node) != FS__MASTER_STATE__MASTER_STANDBY)
        check_loaded_state(host);
    network_carry_out(&host->node, traffic);
}

static void wake_at(void *owner, int64_t steady_ms)
{
    struct master_host *host = owner;
    /* Each step of loading takes some time, so that faults can hit between the steps. */
    if (host->loading_epoch)
        steady_ms = node_now(&host->node).steady_ms + host->node.world->scenario.load_step_ms;
    node_wake_at(&host->node, steady_ms);
}

static void exit_in(void *owner, int64_t delay_ms)
{
    struct master_host *host = owner;
    if (delay_ms == 0 || !alarm_is_set(&host->exit))
        alarm_set_in(&host->exit, delay_ms);
}

/* ---- What the ZooKeeper engine's glue runs on ---- */

static int64_t zk_now_ms(void *owner)
{
    return node_now(owner).steady_ms;
}

static void zk_wake_at(void *owner, int64_t steady_ms)
{
    struct master_host *host = owner;
    alarm_set_at(&host->zk_timer, node_world_ms(&host->node, steady_ms));
}

static void zk_make_calls(void *owner, GQueue *calls)
{
    zk_client_call(master_host_zk_client(owner), calls);
}

static void zk_move_session(void *owner)
{
    zk_client_expire(master_host_zk_client(owner));
}

/* ---- Events ---- */

static void on_link(struct node *node, const struct link_event *event)
{
    master_glue_on_link(&((struct master_host *)node)->glue, event);
}

static void on_time(struct node *node)
{
    master_glue_on_timer(&((struct master_host *)node)->glue);
}

static void on_sigterm(struct node *node)
{
    master_glue_stop(&((struct master_host *)node)->glue);
}

static void on_reload(struct node *node)
{
    struct master_host *host = (struct master_host *)node;
    struct settings fresh = *node->world->scenario.master_settings;
    settings_update(&host->settings, &fresh);
    master_glue_on_reload(&host->glue);
}

static void on_zk_timer(void *zk_glue)
{
    zk_glue_on_timer(zk_glue);
}

static void on_session_event(struct node *node, enum session_event event)
{
    zk_glue_on_session_event(&((struct master_host *)node)->zk_glue, event,
                             node->world->scenario.master_settings->session_timeout_ms);
}

static void on_reply(struct node *node, struct zk_call *call, const struct zk_reply *reply)
{
    zk_glue_on_reply(&((struct master_host *)node)->zk_glue, call, reply);
}

static void exit_in_order(void *owner)
{
    struct master_host *host = owner;
    host->orderly = true;
    node_end(&host->node, "it has stopped");
}

static void on_end(struct node *node)
{
    struct master_host *host = (struct master_host *)node;
    alarm_cancel(&host->zk_timer);
    alarm_cancel(&host->exit);
    zk_glue_clear(&host->zk_glue);
    zk_client_end(host->zk_client, host->orderly);
    master_free(host->glue.master);
    g_hash_table_unref(host->reported);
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
    static const struct node_class class = {
        on_link, on_time, on_sigterm, on_end, .on_reload = on_reload, .is_settled = is_settled};
    static const struct master_glue_io io = {begin_step, end_step, wake_at, exit_in};
    static const struct zk_glue_io zk_io = {zk_now_ms, zk_wake_at, zk_make_calls, zk_move_session};
    struct world *world = machine->world;
    struct master_host *host = WORLD_NEW(world, struct master_host);
    node_start(&host->node, &class, machine, MASTER_PORT);
    host->zk_timer = world_alarm(world, &host->node, on_zk_timer, &host->zk_glue);
    host->reported =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    host->exit = world_alarm(world, &host->node, exit_in_order, host);

    g_autofree char *address = address_format(machine->name, MASTER_PORT);
    host->identity = (struct master_identity){
        .process_id = rng_next(&world->rng),
        .url = world_keep(world, g_strconcat("spark://", address, NULL), g_free),
        .web_ui_url = "",
    };
    host->settings = *world->scenario.master_settings;
    if (world->scenario.has_master_without_pings && machine == world->machines->pdata[0])
        host->settings.leader_timeout_ms = 0;
    ledger_add_master(&host->node, host->identity.process_id, host->settings.leader_timeout_ms);
    host->glue = (struct master_glue){.io = &io, .owner = host, .store = &host->zk_glue.interface};
    host->glue.master = master_new(&host->settings, &host->identity, &host->glue.effects,
                                   world->scenario.records_per_step);
    struct engine_config config = {
        .dir = STORE_DIR,
        .self = PB(Candidate, .process_id = host->identity.process_id, .address = address),
        .batch_size = world->scenario.batch_size,
        .journal_from = world->scenario.journal_from,
        .keys_per_page = 1 + 2 * world->scenario.journal_from,
        .ids_per_step = world->scenario.records_per_step,
        .leader_timeout_ms = host->settings.leader_timeout_ms,
        .observer = master_glue_store_observer(&host->glue),
    };
    zk_glue_init(&host->zk_glue, &zk_io, host, &config);
    host->zk_client =
        zk_client_new(&host->node, (struct zk_client_observer){on_session_event, on_reply});
}

Fs__MasterState master_host_state(const struct node *node)
{
    return master_state(((const struct master_host *)node)->glue.master);
}

bool master_host_is_loading(const struct node *node)
{
    return ((const struct master_host *)node)->loading_epoch != 0;
}

Fs__MasterStateResponse *master_host_snapshot(const struct node *node)
{
    return master_snapshot(((const struct master_host *)node)->glue.master, PB(RequestMasterState));
}

Fs__QueuesResponse *master_host_queues(const struct node *node)
{
    return master_queues(((const struct master_host *)node)->glue.master);
}

struct zk_client *master_host_zk_client(const struct node *node)
{
    return ((const struct master_host *)node)->zk_client;
}
