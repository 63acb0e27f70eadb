#include "world/world.h"

#include "world/node.h"
#include "world/trace.h"

enum {
    MAX_STEPS_PER_INSTANT = 100 * 1000
};

struct belonging {
    void *thing;
    GDestroyNotify release;
};

void world_init(struct world *world, uint64_t seed, struct tally *tally, bool traced)
{
    *world = (struct world){
        .dice = {dice_throw(&(struct dice){seed})},
        .tally = tally,
        .traced = traced,
        .belongings = g_array_new(FALSE, FALSE, sizeof(struct belonging)),
    };
    clock_init(&world->clock, &world->dice);
    shape_draw(&world->shape, &world->dice);
    world->machines = world_array(world);
    world->troubles = world_array(world);
    world->sockets = world_array(world);
}

void world_clear(struct world *world)
{
    world->tally->simulated_ms += world_now_ms(world);
    world->traced = false;
    FOR_EACH_VALUE (struct machine, machine, world->machines) {
        if (machine_process(machine))
            node_end(machine->node, "the run is over");
    }
    for (unsigned i = world->belongings->len; i-- > 0;) {
        const struct belonging *belonging = &g_array_index(world->belongings, struct belonging, i);
        belonging->release(belonging->thing);
    }
    g_array_unref(world->belongings);
    shape_clear(&world->shape);
    clock_clear(&world->clock);
}

void *world_keep(struct world *world, void *thing, GDestroyNotify release)
{
    g_array_append_vals(world->belongings, &(struct belonging){thing, release}, 1);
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
        world->tally->steps++;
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
