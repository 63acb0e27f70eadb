#include "world/world.h"

#include "world/node.h"
#include "world/trace.h"

enum {
    MAX_STEPS_PER_INSTANT = 100 * 1000
};

struct allocation {
    void *thing;
    GDestroyNotify release;
};

void world_init(struct world *world, uint64_t seed, struct stats *stats, bool traced)
{
    *world = (struct world){
        .rng = {rng_next(&(struct rng){seed})},
        .stats = stats,
        .traced = traced,
        .allocations = g_array_new(FALSE, FALSE, sizeof(struct allocation)),
    };
    clock_init(&world->clock, &world->rng);
    scenario_draw(&world->scenario, &world->rng);
    world->machines = world_array(world);
    world->disruptions = world_array(world);
    world->sockets = world_array(world);
}

void world_clear(struct world *world)
{
    world->stats->simulated_ms += world_now_ms(world);
    world->traced = false;
    FOR_EACH_VALUE (struct machine, machine, world->machines) {
        if (machine_process(machine))
            node_end(machine->node, "the run is over");
    }
    for (unsigned i = world->allocations->len; i-- > 0;) {
        const struct allocation *allocation =
            &g_array_index(world->allocations, struct allocation, i);
        allocation->release(allocation->thing);
    }
    g_array_unref(world->allocations);
    scenario_clear(&world->scenario);
    clock_clear(&world->clock);
}

void *world_keep(struct world *world, void *thing, GDestroyNotify release)
{
    g_array_append_vals(world->allocations, &(struct allocation){thing, release}, 1);
    return thing;
}

GPtrArray *world_array(struct world *world)
{
    return world_keep(world, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

struct alarm world_alarm(struct world *world, struct node *node, void (*ring)(void *), void *owner)
{
    return (struct alarm){.clock = &world->clock, .node = node, .ring = ring, .owner = owner};
}

void world_run(struct world *world, int64_t duration_ms, unsigned most_steps)
{
    int64_t until_ms = world_now_ms(world) + duration_ms;
    for (unsigned steps = 0; steps < most_steps;) {
        int64_t before_ms = world_now_ms(world);
        struct alarm *alarm = clock_advance(&world->clock, until_ms);
        if (!alarm)
            break;
        if (alarm->node && alarm->node->paused) {
            alarm_park(alarm);
            continue;
        }
        if (alarm->node && alarm->node->busy_until_ms > world_now_ms(world)) {
            alarm_queue(alarm, alarm->node->busy_until_ms);
            continue;
        }
        struct node *node = alarm->node;
        alarm->queued = false;
        world->acting = node;
        world->stats->steps++;
        if (world_now_ms(world) != before_ms)
            world->steps_this_instant = 0;
        REQUIRE(world, ++world->steps_this_instant < MAX_STEPS_PER_INSTANT, "nothing spins",
                "time stands still");
        alarm->ring(alarm->owner);
        if (node)
            node_finish_step(node);
        steps++;
    }
    world->acting = NULL;
}
