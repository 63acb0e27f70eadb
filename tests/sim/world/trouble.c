#include "world/trouble.h"

#include <inttypes.h>

#include "world/network.h"
#include "world/pipe.h"
#include "world/trace.h"
#include "world/zookeeper.h"

struct trouble {
    struct world *world;
    enum trouble_kind kind;
    machine_set side;
    machine_set other_side;
    int64_t from_ms;
    int64_t until_ms;
    struct alarm end; /* set while it lasts */
};

/* The machines that @trouble parts from @machine. */
static machine_set beyond(const struct trouble *trouble, const struct machine *machine)
{
    if (machine->bit & trouble->side)
        return trouble->other_side;
    return machine->bit & trouble->other_side && trouble->kind != TROUBLE_PAUSE ? trouble->side : 0;
}

static void apply_to(struct machine *machine)
{
    machine_set parted[TROUBLE_ONE_LINK + 1] = {0};
    FOR_EACH_VALUE (struct trouble, trouble, machine->world->troubles) {
        if (alarm_is_set(&trouble->end))
            parted[trouble->kind] |= beyond(trouble, machine);
    }
    machine->cut_from = parted[TROUBLE_CUT] | parted[TROUBLE_REJECT];
    machine->rejected_by = parted[TROUBLE_REJECT];
    machine->slow_to = parted[TROUBLE_SLOW];
    if (machine_process(machine))
        machine->node->paused = parted[TROUBLE_PAUSE] != 0;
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

static void trace_trouble(const struct trouble *trouble, const char *verb)
{
    static const char *const names[] = {"cut", "rejecting firewall", "slow network", "pause",
                                        "trouble on one link"};
    if (!trouble->world->traced)
        return;
    g_autoptr(GString) sides = g_string_new(NULL);
    list_machines(sides, trouble->world, trouble->side);
    if (trouble->kind != TROUBLE_PAUSE)
        list_machines(g_string_append(sides, " |"), trouble->world, trouble->other_side);
    trace_line(trouble->world, "FAULT %s %s:%s", names[trouble->kind], verb, sides->str);
}

static void end(void *owner)
{
    struct trouble *trouble = owner;
    alarm_cancel(&trouble->end);
    trouble->until_ms = world_now_ms(trouble->world);
    trace_trouble(trouble, "ends");
    apply(trouble->world);
}

void trouble_begin(struct world *world, enum trouble_kind kind, machine_set side,
                   machine_set other_side, int64_t duration_ms)
{
    struct trouble *trouble = WORLD_NEW(world, struct trouble);
    *trouble = (struct trouble){
        .world = world,
        .kind = kind,
        .side = side,
        .other_side = other_side & ~side,
        .from_ms = world_now_ms(world),
        .until_ms = world_now_ms(world) + duration_ms,
        .end = world_alarm(world, NULL, end, trouble),
    };
    g_ptr_array_add(world->troubles, trouble);
    alarm_set_in(&trouble->end, duration_ms);
    trace_trouble(trouble, "begins");
    apply(world);
}

void troubles_end(struct world *world)
{
    FOR_EACH_VALUE (struct trouble, trouble, world->troubles) {
        if (alarm_is_set(&trouble->end))
            end(trouble);
    }
}

int64_t troubles_left_ms(const struct world *world)
{
    int64_t left_ms = 0;
    FOR_EACH_VALUE (struct trouble, trouble, world->troubles)
        left_ms = MAX(left_ms, trouble->until_ms - world_now_ms(world));
    return left_ms;
}

static int64_t aftermath_ms(const struct trouble *trouble)
{
    if (trouble->kind == TROUBLE_PAUSE)
        return 0;
    /* A half-open link is found out, a dial times out, and the next one waits its turn. */
    return trouble->world->shape.keepalive_ms + 2 * DIAL_TIMEOUT_MS;
}

int64_t longest_trouble_ms(const struct machine *peer, const struct machine *leader,
                           int64_t from_ms, int64_t until_ms)
{
    int64_t longest_ms = 0;
    int64_t began_ms = from_ms;
    int64_t ended_ms = from_ms;
    FOR_EACH_VALUE (struct trouble, trouble, peer->world->troubles) {
        if (!(beyond(trouble, peer) & leader->bit))
            continue;
        if (trouble->from_ms > ended_ms)
            began_ms = trouble->from_ms;
        ended_ms = MAX(ended_ms, trouble->until_ms + aftermath_ms(trouble));
        longest_ms = MAX(longest_ms, MIN(ended_ms, until_ms) - began_ms);
    }
    return longest_ms;
}

bool firewall_has_refused(const struct machine *peer, const struct machine *leader, int64_t from_ms,
                          int64_t until_ms)
{
    FOR_EACH_VALUE (struct trouble, trouble, peer->world->troubles) {
        if (trouble->kind == TROUBLE_REJECT && beyond(trouble, peer) & leader->bit &&
            MAX(trouble->from_ms, from_ms) <= MIN(trouble->until_ms, until_ms))
            return true;
    }
    return false;
}
