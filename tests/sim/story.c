#include "story.h"

#include "actors/master_host.h"
#include "cast.h"
#include "faults.h"
#include "invariants/settled.h"
#include "world/trace.h"
#include "world/trouble.h"

enum {
    MINUTE_MS = 60 * 1000
};

/* ---- The storm ---- */

enum progress {
    NO_LEADER,
    RESTORING,
    SERVING,
};

static enum progress leaders_progress(const struct world *world)
{
    const struct term *term = ledger_term(world);
    if (!term || !term->leader->alive || term->leader->paused)
        return NO_LEADER;
    if (master_host_is_restoring(term->leader))
        return RESTORING;
    return master_host_state(term->leader) == FS__MASTER_STATE__MASTER_STANDBY ? NO_LEADER
                                                                               : SERVING;
}

static void wait_for_leader(struct world *world, enum progress least)
{
    int64_t until_ms = world_now_ms(world) + 3 * world->shape.master_settings->session_timeout_ms;
    while (leaders_progress(world) < least && world_now_ms(world) < until_ms)
        world_run(world, until_ms - world_now_ms(world), 4);
}

/* Counting steps puts the next fault into the midst of whatever is going on. */
static void let_some_time_pass(struct world *world)
{
    struct dice *dice = &world->dice;
    const struct settings *settings = world->shape.master_settings;
    /* With dozens of workers, the same events take more steps. */
    unsigned scale = 1 + world->machines->len / 16;
    if (!dice_one_in(dice, 4))
        wait_for_leader(world, dice_one_in(dice, 3) ? RESTORING : SERVING);
    /* Restoring is so short that chance alone would hardly ever cut into it. */
    if (leaders_progress(world) == RESTORING)
        world_run(world, settings->session_timeout_ms, dice_magnitude(dice, 32));
    else if (world->shape.has_long_lives && dice_one_in(dice, 6))
        world_run(world, dice_between(dice, 0, MINUTE_MS), 1000 * scale);
    else if (dice_one_in(dice, 32))
        world_run(world, dice_between(dice, 0, 2 * settings->worker_timeout_ms), 1000 * scale);
    else if (dice_one_in(dice, 3))
        world_run(world, dice_magnitude(dice, 2 * settings->session_timeout_ms), 300 * scale);
    else
        world_run(world, settings->session_timeout_ms, dice_magnitude(dice, 64) * scale);
}

static void indulge_a_user(struct world *world)
{
    machine_set clients =
        cast_machines(world, HOSTS_NATIVE_CLIENT) | cast_machines(world, HOSTS_SPARK_DRIVER);
    struct node *node = cast_draw(world, dice_one_in(&world->dice, 4) ? EVERY_MACHINE : clients);
    world->acting = node;
    if (node && node->class->on_whim)
        node->class->on_whim(node);
}

static void storm(struct world *world)
{
    fault_set faults = faults_choose(world);
    for (int scenes = DICE_PICK(&world->dice, 10, 20, 30, 60); scenes > 0; scenes--) {
        let_some_time_pass(world);
        if (dice_one_in(&world->dice, 2))
            indulge_a_user(world);
        else
            fault_strike(world, faults);
    }
}

/* ---- The calm ---- */

/* No promise may depend on the return of a master that has died, as long as another lives. */
static void keep_a_master_away(struct world *world)
{
    unsigned number = dice_between(&world->dice, 0, world->shape.masters - 1);
    struct machine *machine = world->machines->pdata[number];
    if (world->shape.masters > 1 && dice_one_in(&world->dice, 2))
        alarm_cancel(&machine->start_next);
}

/* It must be settled twice in a row, in case some message was still on its way the first time. */
static void settle(struct world *world)
{
    int64_t timeout_ms = world->shape.master_settings->worker_timeout_ms;
    int64_t deadline_ms = world_now_ms(world) + 10 * timeout_ms + 3 * MINUTE_MS;
    bool was_settled = false;
    for (int64_t pause_ms = 200;; pause_ms = MIN(pause_ms * 3 / 2, MINUTE_MS / 4)) {
        world_run(world, pause_ms, UINT_MAX);
        g_autoptr(GError) error = NULL;
        bool settled = world_is_settled(world, &error);
        if (settled && was_settled)
            return;
        was_settled = settled;
        TRACE(world, "%s", settled ? "settled" : error->message);
        REQUIRE(world, settled || world_now_ms(world) < deadline_ms, "all settles in the end", "%s",
                error->message);
    }
}

static void calm(struct world *world)
{
    world->calm = true;
    TRACE(world, "CALM");
    if (dice_one_in(&world->dice, 4))
        world_run(world, troubles_left_ms(world), UINT_MAX);
    troubles_end(world);
    keep_a_master_away(world);
    settle(world);

    /* A leader's timeouts stand still while a commit hangs, and during the storm an overloaded
     * leader mostly has one. So overload it once more, now that it has nothing to store. */
    if (dice_one_in(&world->dice, world->machines->len > 16 ? 1 : 16)) {
        fault_overload_leader(world);
        world_run(world, 3 * world->shape.master_settings->worker_timeout_ms, UINT_MAX);
        settle(world);
    }
}

void story_play(uint64_t seed, struct tally *tally, bool traced)
{
    struct world world;
    world_init(&world, seed, tally, traced);
    trace_logs(&world);
    if (traced) {
        g_autofree char *shape = shape_describe(&world.shape);
        trace_line(&world, "seed %" G_GUINT64_FORMAT ": %s", seed, shape);
    }
    ledger_begin(&world);
    cast_assemble(&world);
    storm(&world);
    calm(&world);
    world_clear(&world);
}
