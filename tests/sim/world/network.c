#include "world/network.h"

#include "world/pipe.h"
#include "world/trace.h"

struct socket {
    struct node *node;
    link_id link;
    bool open;
    struct pipe out; /* of packed messages; NULL stands for a FIN or a reset */

    struct machine *target;
    uint16_t port;       /* that it dialled; 0 if it was accepted */
    struct socket *peer; /* NULL while it dials */
    unsigned messages;   /* received */
    int64_t heard_ms;    /* when the path was last known to be open */
    struct alarm kernel; /* the end of a dial, or the next keepalive */
};

static struct socket *find(const struct node *node, link_id link)
{
    FOR_EACH_VALUE (struct socket, socket, node->sockets) {
        if (socket->link == link)
            return socket;
    }
    return NULL;
}

static void report(const struct socket *socket, enum link_event_kind kind, GBytes *message)
{
    socket->node->class->on_link(
        socket->node, &(struct link_event){kind, socket->link, message, .failure = NULL});
}

/* ---- Closing ---- */

static void probe_soon(struct socket *socket)
{
    struct world *world = socket->node->world;
    if (alarm_is_set(&socket->kernel) || socket->node->class->is_spark)
        return;
    socket->heard_ms = world_now_ms(world);
    alarm_set_in(&socket->kernel, rng_between(&world->rng, 1, world->scenario.keepalive_ms));
}

static void shut(struct socket *socket)
{
    socket->open = false;
    g_ptr_array_remove(socket->node->sockets, socket);
}

/* Forgets the connection, and tells the other end nothing. */
static void abandon(struct socket *socket, enum link_event_kind kind)
{
    pipe_truncate(&socket->out, 0);
    alarm_cancel(&socket->kernel);
    if (socket->peer && socket->peer->open)
        probe_soon(socket->peer);
    if (!socket->open)
        return;
    shut(socket);
    if (socket->peer)
        TRACE(socket->node->world, "link with %s closed", socket->target->name);
    if (socket->node->alive)
        report(socket, kind, NULL);
}

static void close_socket(struct socket *socket)
{
    shut(socket);
    if (!socket->peer || socket->node->machine->powered_off) {
        abandon(socket, LINK_CLOSED);
        return;
    }
    /* Closing with input unread resets the connection, and that discards output. */
    struct rng *rng = &socket->node->world->rng;
    if (rng_one_in(rng, 4))
        pipe_truncate(&socket->out, rng_between(rng, 0, socket->out.items.length));
    pipe_push(&socket->out, NULL);
}

void network_close_all(struct node *node)
{
    while (node->sockets->len > 0)
        close_socket(node->sockets->pdata[0]);
}

static void probe(void *owner)
{
    struct socket *socket = owner;
    const struct world *world = socket->node->world;
    if (path_is_open(socket->node->machine, socket->target)) {
        if (!socket->peer->open && socket->peer->out.items.length == 0)
            abandon(socket, LINK_CLOSED);
    } else if (world_now_ms(world) >= socket->heard_ms + world->scenario.tcp_timeout_ms) {
        abandon(socket, LINK_CLOSED);
    } else {
        alarm_set_in(&socket->kernel, world->scenario.keepalive_ms / 2);
    }
}

void network_on_paths_changed(struct world *world)
{
    unsigned kept = 0;
    FOR_EACH_VALUE (struct socket, socket, world->sockets) {
        if (!socket->open && socket->out.items.length == 0)
            continue;
        world->sockets->pdata[kept++] = socket;
        if (socket->node->machine->powered_off)
            abandon(socket, LINK_CLOSED);
        else if (!path_is_open(socket->node->machine, socket->target))
            probe_soon(socket);
    }
    g_ptr_array_set_size(world->sockets, (int)kept);
    clock_retry_parked(&world->clock);
}

/* ---- Faults ---- */

/* Draws one of @node's connected links, preferring busy ones. NULL if it has none. */
static struct socket *draw_socket(const struct node *node)
{
    struct socket *drawn = NULL;
    uint64_t weights = 0;
    FOR_EACH_VALUE (struct socket, socket, node->sockets) {
        if (socket->peer && rng_prefers(&node->world->rng, socket->messages + 1, &weights))
            drawn = socket;
    }
    return drawn;
}

struct machine *network_break_link(struct node *node)
{
    struct socket *socket = draw_socket(node);
    if (!socket)
        return NULL;
    abandon(socket, LINK_CLOSED);
    return socket->target;
}

static void break_but_deliver(void *owner)
{
    struct socket *socket = owner;
    if (!socket->open)
        return;
    TRACE(socket->node->world, "held link with %s closed", socket->target->name);
    shut(socket);
    pipe_push(&socket->out, NULL);
    report(socket, LINK_CLOSED, NULL);
}

struct machine *network_hold_link(struct node *node, int64_t duration_ms)
{
    struct world *world = node->world;
    struct socket *socket = draw_socket(node);
    if (!socket)
        return NULL;
    socket->out.held_until_ms = world_now_ms(world) + duration_ms;
    struct alarm *breaking = WORLD_NEW(world, struct alarm);
    *breaking = world_alarm(world, node, break_but_deliver, socket);
    if (!rng_one_in(&world->rng, 4))
        alarm_set_in(breaking, rng_between(&world->rng, 0, duration_ms));
    return socket->target;
}

/* ---- Opening ---- */

static void receive(void *sender, void *item)
{
    g_autoptr(GBytes) message = item;
    struct socket *socket = ((struct socket *)sender)->peer;
    if (!message) {
        abandon(socket, LINK_CLOSED);
    } else if (socket->open) {
        struct world *world = socket->node->world;
        struct node *from = socket->peer->node;
        socket->messages++;
        if (socket->port != 0)
            from->answered_dial_ms = MIN(from->answered_dial_ms, world_now_ms(world));
        trace_message(world, socket->target->name, message);
        world->on_message(from, socket->node, socket->link, message);
        report(socket, LINK_MESSAGE, message);
    } else if (socket->out.items.length == 0) {
        pipe_push(&socket->out, NULL);
    }
}

static void socket_free(void *data)
{
    struct socket *socket = data;
    g_queue_clear_full(&socket->out.items, socket->out.free_item);
    g_free(socket);
}

static struct socket *socket_new(struct node *node, link_id link, struct machine *target)
{
    struct socket *socket = world_keep(node->world, g_new(struct socket, 1), socket_free);
    *socket = (struct socket){
        .node = node,
        .link = link,
        .open = true,
        .out = {.from = node->machine,
                .deliver = receive,
                .free_item = (GDestroyNotify)g_bytes_unref,
                .owner = socket},
        .target = target,
        .kernel = world_alarm(node->world, node, probe, socket),
    };
    g_ptr_array_add(node->sockets, socket);
    return socket;
}

static void join(struct socket *socket, struct socket *peer)
{
    socket->peer = peer;
    socket->kernel.ring = probe;
    pipe_connect(&socket->out, peer->node);
    g_ptr_array_add(socket->node->world->sockets, socket);
}

static void time_out(void *socket)
{
    abandon(socket, LINK_CLOSED);
}

static void finish_dial(void *owner)
{
    struct socket *socket = owner;
    struct machine *from = socket->node->machine;
    struct node *listener = machine_process(socket->target);
    bool rejected = from->rejected_by & socket->target->bit;
    enum inbound inbound = socket->target->inbound;
    if (!rejected && (inbound == INBOUND_DROPPED || !path_is_open(from, socket->target))) {
        socket->kernel.ring = time_out;
        alarm_set_in(&socket->kernel, DIAL_TIMEOUT_MS);
    } else if (rejected || inbound == INBOUND_REFUSED || !listener ||
               listener->port != socket->port) {
        abandon(socket, LINK_REFUSED);
    } else {
        struct socket *accepted = socket_new(listener, ++listener->last_accepted, from);
        join(accepted, socket);
        join(socket, accepted);
        report(socket, LINK_OPENED, NULL);
    }
}

static void dial(struct node *node, const struct link_effect *effect)
{
    FOR_EACH_VALUE (struct machine, machine, node->world->machines) {
        if (!g_str_equal(machine->name, effect->host))
            continue;
        struct socket *socket = socket_new(node, effect->link, machine);
        socket->port = effect->port;
        socket->kernel.ring = finish_dial;
        alarm_set_in(&socket->kernel, path_latency_ms(node->machine, machine));
        return;
    }
    g_error("there is no host named \"%s\"", effect->host);
}

/* With no keepalive, only retransmissions that go unanswered for very long break a link. */
static void send_message(struct socket *socket, GBytes *message)
{
    const struct world *world = socket->node->world;
    pipe_push(&socket->out, message);
    if (!socket->node->class->is_spark || !socket->peer)
        return;
    if (socket->out.items.length == 1)
        socket->heard_ms = world_now_ms(world);
    else if (socket->out.stalled &&
             world_now_ms(world) > socket->heard_ms + world->scenario.retransmission_ms) {
        socket->kernel.ring = time_out;
        alarm_set_in(&socket->kernel, 0);
    }
}

void network_carry_out(struct node *node, struct traffic *traffic)
{
    struct link_effect *effect;
    while ((effect = traffic_next(traffic))) {
        struct socket *socket = find(node, effect->link);
        if (effect->kind == LINK_DIAL)
            dial(node, effect);
        else if (effect->kind == LINK_SEND && socket)
            send_message(socket, g_steal_pointer(&effect->bytes));
        else if (effect->kind == LINK_CLOSE && socket)
            close_socket(socket);
        link_effect_free(effect);
    }
}

struct node *network_peer(const struct node *node, link_id link)
{
    const struct socket *socket = find(node, link);
    return socket && socket->peer && socket->peer->open ? socket->peer->node : NULL;
}

const struct machine *network_far_machine(const struct node *node, link_id link)
{
    return find(node, link)->target;
}
