#include "world/pipe.h"

static bool packets_pass(const struct machine *from, const struct machine *to)
{
    return !from->powered_off && !to->powered_off && !(from->cut_from & to->bit);
}

bool path_is_open(const struct machine *from, const struct machine *to)
{
    return packets_pass(from, to) && packets_pass(to, from);
}

int64_t path_latency_ms(const struct machine *from, const struct machine *to)
{
    struct world *world = from->world;
    if (!(from->slow_to & to->bit))
        return rng_between(&world->rng, 0, world->scenario.latency_ms);
    int64_t latency_ms = rng_magnitude(&world->rng, world->scenario.tcp_timeout_ms / 4);
    world->slow_until_ms = MAX(world->slow_until_ms, world_now_ms(world) + latency_ms);
    return latency_ms;
}

static void send_first(struct pipe *pipe)
{
    if (pipe->to && pipe->items.length > 0 && !alarm_is_set(&pipe->arrival))
        alarm_set_in(&pipe->arrival, path_latency_ms(pipe->from, pipe->to->machine));
}

static void arrive(void *owner)
{
    struct pipe *pipe = owner;
    struct rng *rng = &pipe->to->world->rng;
    if (!packets_pass(pipe->from, pipe->to->machine)) {
        pipe->stalled = true;
        alarm_park(&pipe->arrival);
        return;
    }
    if (world_now_ms(pipe->to->world) < pipe->held_until_ms) {
        alarm_set_at(&pipe->arrival, pipe->held_until_ms);
        return;
    }
    if (pipe->stalled) {
        pipe->stalled = false;
        alarm_set_in(&pipe->arrival, rng_magnitude(rng, LONGEST_RETRANSMISSION_MS));
        return;
    }
    /* A process that has been busy reads all that has piled up on a socket in one turn. */
    unsigned count =
        pipe->to->busy_until_ms == world_now_ms(pipe->to->world) ? pipe->items.length : 1;
    for (; count > 0 && pipe->items.length > 0; count--) {
        void *item = g_queue_pop_head(&pipe->items);
        pipe->deliver(pipe->owner, item);
    }
    /* What was sent together mostly arrives together. */
    if (pipe->items.length == 0)
        alarm_cancel(&pipe->arrival);
    else if (!rng_one_in(rng, 8))
        alarm_set_in(&pipe->arrival, 0);
    send_first(pipe);
}

void pipe_connect(struct pipe *pipe, struct node *to)
{
    pipe->to = to;
    pipe->arrival = world_alarm(to->world, to, arrive, pipe);
    send_first(pipe);
}

void pipe_push(struct pipe *pipe, void *item)
{
    g_queue_push_tail(&pipe->items, item);
    send_first(pipe);
}

void pipe_truncate(struct pipe *pipe, unsigned count)
{
    while (pipe->items.length > count)
        pipe->free_item(g_queue_pop_tail(&pipe->items));
    if (pipe->items.length == 0)
        alarm_cancel(&pipe->arrival);
}
