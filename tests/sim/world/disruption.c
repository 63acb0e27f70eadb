#include "world/disruption.h"

#include <inttypes.h>

#include "world/network.h"
#include "world/pipe.h"
#include "world/trace.h"
#include "world/zookeeper.h"

struct disruption {
    struct world *world;
    enum disruption_kind kind;
    machine_set side;
    machine_set other_side;
    int64_t from_ms;
    int64_t until_ms;
    struct alarm end; /* set while it lasts */
};

/* The machines that @disruption keeps @machine from reaching. */
static machine_set other_side_of(const struct disruption *disruption, const struct machine *machine)
{
    if (machine->bit & disruption->side)
        return disruption->other_side;
    return machine->bit & disruption->other_side && disruption->kind != DISRUPTION_PAUSE
               ? disruption->side
               : 0;
}

static void apply_to(struct machine *machine)
{
    machine_set parted[DISRUPTION_ONE_LINK + 1] = {0};
    FOR_EACH_VALUE (struct disruption, disruption, machine->world->disruptions) {
        if (alarm_is_set(&disruption->end) &&
            (disruption->kind != DISRUPTION_ONE_WAY || machine->bit & disruption->side))
            parted[disruption->kind] |= other_side_of(disruption, machine);
    }
    machine->cut_from =
        parted[DISRUPTION_CUT] | parted[DISRUPTION_ONE_WAY] | parted[DISRUPTION_REJECT];
    machine->rejected_by = parted[DISRUPTION_REJECT];
    machine->slow_to = parted[DISRUPTION_SLOW];
    if (machine_process(machine))
        machine->node->paused = parted[DISRUPTION_PAUSE] != 0;
}

static void apply(struct world *world)
{
    FOR_EACH_VALUE (struct machine, machine, world->machines)
        apply_to(machine);
    network_on_paths_changed(world);
    zookeeper_on_paths_changed(world->zookeeper);
}

static void list_machines(GString *text, const struct world *world, machine_set set)
{
    FOR_EACH_VALUE (struct machine, machine, world->machines) {
        if (set & machine->bit)
            g_string_append_printf(text, " %s", machine->name);
    }
}

static void trace_disruption(const struct disruption *disruption, const char *verb)
{
    static const char *const names[] = {"cut",          "one-way cut", "rejecting firewall",
                                        "slow network", "pause",       "fault on one link"};
    if (!disruption->world->traced)
        return;
    g_autoptr(GString) sides = g_string_new(NULL);
    list_machines(sides, disruption->world, disruption->side);
    if (disruption->kind != DISRUPTION_PAUSE)
        list_machines(g_string_append(sides, " |"), disruption->world, disruption->other_side);
    trace_line(disruption->world, "FAULT %s %s:%s", names[disruption->kind], verb, sides->str);
}

static void end(void *owner)
{
    struct disruption *disruption = owner;
    alarm_cancel(&disruption->end);
    disruption->until_ms = world_now_ms(disruption->world);
    trace_disruption(disruption, "ends");
    apply(disruption->world);
}

void disruption_begin(struct world *world, enum disruption_kind kind, machine_set side,
                      machine_set other_side, int64_t duration_ms)
{
    struct disruption *disruption = WORLD_NEW(world, struct disruption);
    *disruption = (struct disruption){
        .world = world,
        .kind = kind,
        .side = side,
        .other_side = other_side & ~side,
        .from_ms = world_now_ms(world),
        .until_ms = world_now_ms(world) + duration_ms,
        .end = world_alarm(world, NULL, end, disruption),
    };
    g_ptr_array_add(world->disruptions, disruption);
    alarm_set_in(&disruption->end, duration_ms);
    trace_disruption(disruption, "begins");
    apply(world);
}

void disruptions_end(struct world *world)
{
    FOR_EACH_VALUE (struct disruption, disruption, world->disruptions) {
        if (alarm_is_set(&disruption->end))
            end(disruption);
    }
}

int64_t disruptions_left_ms(const struct world *world)
{
    int64_t left_ms = 0;
    FOR_EACH_VALUE (struct disruption, disruption, world->disruptions)
        left_ms = MAX(left_ms, disruption->until_ms - world_now_ms(world));
    return left_ms;
}

static int64_t tcp_recovery_ms(const struct disruption *disruption)
{
    if (disruption->kind == DISRUPTION_PAUSE)
        return 0;
    /* A keepalive must find the half-open link, one dial may time out, and the next may have to
     * wait as long. */
    return disruption->world->scenario.keepalive_ms + 2 * DIAL_TIMEOUT_MS;
}

int64_t longest_disruption_ms(const struct machine *peer, const struct machine *leader,
                              int64_t from_ms, int64_t until_ms)
{
    int64_t longest_ms = 0;
    int64_t began_ms = from_ms;
    int64_t ended_ms = from_ms;
    FOR_EACH_VALUE (struct disruption, disruption, peer->world->disruptions) {
        if (!(other_side_of(disruption, peer) & leader->bit))
            continue;
        if (disruption->from_ms > ended_ms)
            began_ms = disruption->from_ms;
        ended_ms = MAX(ended_ms, disruption->until_ms + tcp_recovery_ms(disruption));
        longest_ms = MAX(longest_ms, MIN(ended_ms, until_ms) - began_ms);
    }
    return longest_ms;
}

bool firewall_has_refused(const struct machine *peer, const struct machine *leader, int64_t from_ms,
                          int64_t until_ms)
{
    FOR_EACH_VALUE (struct disruption, disruption, peer->world->disruptions) {
        if (disruption->kind == DISRUPTION_REJECT &&
            other_side_of(disruption, peer) & leader->bit &&
            MAX(disruption->from_ms, from_ms) <= MIN(disruption->until_ms, until_ms))
            return true;
    }
    return false;
}
