#include "world/node.h"

#include "world/network.h"
#include "world/trace.h"

#define START_OF_2026_MS INT64_C(1767225600000)

static void wake(void *owner)
{
    struct node *node = owner;
    node->class->on_time(node);
}

void node_start(struct node *node, const struct node_class *class, struct machine *machine,
                uint16_t port)
{
    struct world *world = machine->world;
    *node = (struct node){
        .class = class,
        .world = world,
        .machine = machine,
        .port = port,
        .alive = true,
        .started_ms = world_now_ms(world),
        .steady_offset_ms = rng_between(&world->rng, 1, INT32_MAX),
        .wake = world_alarm(world, node, wake, node),
        .in_touch_since_ms = NEVER,
        .answered_dial_ms = NEVER,
        .sockets = world_array(world),
    };
    machine->node = node;
    world->acting = node;
    TRACE(world, "starts");
}

void node_end(struct node *node, const char *how)
{
    struct world *world = node->world;
    world->acting = node;
    TRACE(world, "ends: %s", how);
    node->alive = node->paused = false;
    alarm_cancel(&node->wake);
    network_close_all(node);
    if (node->class->on_end)
        node->class->on_end(node);
    clock_retry_parked(&world->clock);
    alarm_set_in(&node->machine->start_next, rng_magnitude(&world->rng, 4000));
}

void node_finish_step(struct node *node)
{
    struct world *world = node->world;
    if (!node->alive || node->machine->role != HOSTS_MASTER)
        return;
    bool overloaded = world_now_ms(world) < node->overloaded_until_ms;
    int64_t longest_ms = overloaded ? world->scenario.master_settings->worker_timeout_ms / 4
                                    : world->scenario.step_ms;
    if (longest_ms == 0)
        return;
    int64_t step_ms = rng_between(&world->rng, 0, longest_ms);
    node->busy_until_ms = world_now_ms(world) + step_ms;
    node->busy_total_ms += step_ms;
}

int64_t node_busy_ms(const struct node *node)
{
    return node->busy_total_ms - MAX(node->busy_until_ms - world_now_ms(node->world), 0);
}

struct instant node_now(const struct node *node)
{
    int64_t now_ms = world_now_ms(node->world);
    return (struct instant){.steady_ms = now_ms + node->steady_offset_ms,
                            .wall_ms = START_OF_2026_MS + now_ms + node->machine->wall_offset_ms};
}

int64_t node_world_ms(const struct node *node, int64_t steady_ms)
{
    return steady_ms == NEVER ? NEVER : steady_ms - node->steady_offset_ms;
}

void node_wake_at(struct node *node, int64_t steady_ms)
{
    alarm_set_at(&node->wake, node_world_ms(node, steady_ms));
}
