#include "actors/spark_driver.h"

#include "actors/spark_peer.h"
#include "actors/workload.h"
#include "base/error.h"

enum {
    TRIES = 3
};

struct spark_driver {
    struct spark_peer peer;
    struct submission *app;
    struct entry *entry; /* NULL until it knows its id */
    unsigned tries;
    GPtrArray *requests; /* unanswered */
    uint64_t last_request_id;
    uint64_t epoch;          /* of the last leader that it has followed */
    uint64_t asked_before;   /* the id of its last request before it followed that leader */
    uint64_t relinked_epoch; /* of the last that has spoken to it on two links */
};

static void try_to_register(struct node *node)
{
    struct spark_driver *driver = (struct spark_driver *)node;
    if (driver->tries++ == TRIES) {
        node_end(node, "no master has answered");
        return;
    }
    Fs__Endpoint endpoint = workload_endpoint(node);
    spark_peer_dial_all(&driver->peer, PB(RegisterApplication, .description = driver->app->app,
                                          .driver = &endpoint));
    alarm_set_in(&node->wake, node->world->scenario.spark_retry_ms);
}

static void follow(struct spark_driver *driver, link_id link, const Fs__Message *message)
{
    uint64_t epoch = message->epoch->counter;
    if (epoch == driver->epoch && link != driver->peer.master)
        driver->relinked_epoch = epoch;
    if (epoch > driver->epoch)
        driver->asked_before = driver->last_request_id;
    driver->epoch = MAX(driver->epoch, epoch);
    spark_peer_follow(&driver->peer, link);
}

static void on_answer(struct spark_driver *driver, const Fs__Message *answer)
{
    const struct request *request = requests_take(driver->requests, answer->request_id);
    /* [Spark's peers follow the last master that spoke], so a request can go to a deposed one, or
     * on a link that the leader has left or that is of its earlier term. Each refuses it. */
    uint64_t epoch = answer->epoch->counter;
    bool follows_leader = epoch == ledger_term(driver->peer.node.world)->epoch &&
                          epoch == driver->epoch && answer->request_id > driver->asked_before &&
                          epoch != driver->relinked_epoch;
    if (answer->answer->success || follows_leader)
        check_answer(&driver->peer.node, request, answer);
}

static void on_link(struct node *node, const struct link_event *event)
{
    struct spark_driver *driver = (struct spark_driver *)node;
    g_autoptr(Fs__Message) message = spark_peer_on_link(&driver->peer, event);
    if (!message)
        return;
    switch (message->body_case) {
    case FS__MESSAGE__BODY_REGISTERED_APPLICATION:
        driver->entry = check_id(driver->app, message->registered_application->app_id);
        follow(driver, event->link, message);
        alarm_cancel(&node->wake);
        break;
    case FS__MESSAGE__BODY_MASTER_CHANGED:
        follow(driver, event->link, message);
        spark_peer_send(
            &driver->peer,
            PB(MasterChangeAcknowledged, .app_id = driver->entry ? driver->entry->id : NULL), 0);
        break;
    case FS__MESSAGE__BODY_ANSWER:
        on_answer(driver, message);
        break;
    default:
        /* A driver that registered twice may have two ids. Updates name no app, so they cannot be
         * checked then. */
        check_app_update(driver->app, driver->app->entries->len == 1 ? driver->entry : NULL,
                         message);
        if (message->body_case == FS__MESSAGE__BODY_APPLICATION_REMOVED)
            node_end(node, "its app was removed");
    }
}

static void on_user_action(struct node *node)
{
    struct spark_driver *driver = (struct spark_driver *)node;
    struct request *request = driver->entry ? workload_app_request(driver->entry) : NULL;
    if (request && request_is(request, UnregisterApplication)) {
        spark_peer_send(&driver->peer, request->body, 0);
        node_end(node, "its job is done");
    } else if (request) {
        request->id = ++driver->last_request_id;
        g_ptr_array_add(driver->requests, request);
        spark_peer_send(&driver->peer, request->body, request->id);
    }
}

/* [A driver that was given up] is not told, so it need not follow the leader. */
static bool is_settled(const struct node *node, const struct node *leader, GError **error)
{
    const struct spark_driver *driver = (const struct spark_driver *)node;
    if (!driver->entry)
        return fail_with(error, "%s has no id", driver->app->name);
    return !driver->entry->live || spark_peer_follows(&driver->peer, leader, error);
}

void spark_driver_start(struct machine *machine)
{
    static const struct node_class class = {on_link, try_to_register,
                                            .on_user_action = on_user_action,
                                            .is_settled = is_settled, .is_spark = true};
    struct world *world = machine->world;
    struct spark_driver *driver = WORLD_NEW(world, struct spark_driver);
    node_start(&driver->peer.node, &class, machine, workload_port(world));
    driver->app = workload_app(&driver->peer.node);
    driver->requests = world_array(world);
    try_to_register(&driver->peer.node);
}
