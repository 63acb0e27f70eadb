/* node.h - a simulated process. Each actor embeds one as its first member, and casts back. */
#pragma once

#include "base/traffic.h"
#include "world/world.h"

struct node_class {
    void (*on_link)(struct node *node, const struct link_event *event);
    void (*on_time)(struct node *node);
    void (*on_sigterm)(struct node *node); /* NULL if that kills it */
    void (*on_end)(struct node *node);     /* frees what it holds, and cancels its alarms */

    /* These may be NULL. */
    void (*on_user_action)(struct node *node); /* its user wants something new */
    bool (*is_settled)(const struct node *node, const struct node *leader, GError **error);
    void (*on_reload)(struct node *node); /* it takes the scenario's settings again */

    bool is_spark; /* a model of a Spark process; those set no TCP keepalive */
};

struct node {
    const struct node_class *class;
    struct world *world;
    struct machine *machine;
    uint16_t port; /* 0 if it does not listen */
    bool alive;
    bool paused;
    int64_t started_ms;
    int64_t steady_offset_ms;
    struct alarm wake;

    int64_t busy_until_ms; /* when its last step ends */
    int64_t busy_total_ms; /* what all its steps will have taken by then */
    int64_t overloaded_until_ms;
    int64_t in_touch_since_ms; /* when it last connected to ZooKeeper; NEVER while it is not */

    int64_t answered_dial_ms; /* when it first said something on a link that it had accepted */
    GPtrArray *sockets;       /* those that are open */
    link_id last_accepted;
};

void node_start(struct node *node, const struct node_class *class, struct machine *machine,
                uint16_t port);

/* Closes its links, and has the machine start another process some time later. */
void node_end(struct node *node, const char *how);

/* Draws how long the step just taken keeps @node busy. Only masters' steps take time. */
void node_finish_step(struct node *node);

/* How long its steps have taken so far. */
int64_t node_busy_ms(const struct node *node);

struct instant node_now(const struct node *node);

/* The world's time when the node's own steady clock shows @steady_ms, which may be NEVER. */
int64_t node_world_ms(const struct node *node, int64_t steady_ms);

/* Has on_time() called when the node's steady clock shows @steady_ms. */
void node_wake_at(struct node *node, int64_t steady_ms);

/* NULL if none runs there now. */
static inline struct node *machine_process(const struct machine *machine)
{
    return machine->node && machine->node->alive ? machine->node : NULL;
}
