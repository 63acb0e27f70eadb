#include "drills.h"

#include <inttypes.h>

#include "actors/master_host.h"
#include "invariants/promises.h"
#include "invariants/settled.h"
#include "machines.h"
#include "world/disruption.h"
#include "world/trace.h"
#include "world/zookeeper.h"

enum {
    FOR_GOOD_MS = 60 * 60 * 1000,
    WORKER_SILENCE_MS = 2500, /* after which a native worker is UNKNOWN */
    HAND_OVER_AFTER_MS = 1000,
    HARMLESS_PAUSE_MS = 2000,
    WATCH_MS = 8000, /* for which leadership must stay as it is */
};

/* The longest leader timeout that a live standby has now. 0 if none pings the leader. */
static int64_t standbys_timeout_ms(const struct world *world)
{
    const struct node *leader = ledger_term(world)->leader;
    int64_t timeout_ms = 0;
    FOR_EACH_VALUE (struct master_facts, master, world->ledger->masters) {
        if (!master->node->alive || master->node == leader)
            continue;
        g_autoptr(Fs__MasterStateResponse) snapshot = master_host_snapshot(master->node);
        timeout_ms = MAX(timeout_ms, snapshot->leader_timeout_ms);
    }
    const struct settings *settings = world->scenario.master_settings;
    REQUIRE(world, timeout_ms <= MAX(settings->leader_timeout_ms, settings->session_timeout_ms),
            SILENT_LEADER_REPLACED, "the leader timeout has grown to %" PRId64 " ms", timeout_ms);
    return ledger_master(leader)->leader_timeout_ms > 0 ? timeout_ms : 0;
}

/* What so many round trips take at most, with a few steps of a master for each. */
static int64_t round_trips_ms(const struct world *world, int count)
{
    return count * (2 * world->scenario.latency_ms + 4 * world->scenario.step_ms);
}

/* [Suspicion] spares only a master that reaches ZooKeeper promptly. */
static bool is_zookeeper_prompt(const struct world *world)
{
    return round_trips_ms(world, 3) <= world->scenario.master_settings->leader_timeout_ms / 2;
}

static bool is_leading(const struct term *term)
{
    return master_host_state(term->leader) != FS__MASTER_STATE__MASTER_STANDBY;
}

/* Runs for @within_ms, or until another master has claimed the epoch. */
static bool is_replaced_within(struct world *world, int64_t within_ms)
{
    const struct node *leader = ledger_term(world)->leader;
    int64_t until_ms = world_now_ms(world) + within_ms;
    while (ledger_term(world)->leader == leader && world_now_ms(world) < until_ms)
        world_run(world, until_ms - world_now_ms(world), 16);
    return ledger_term(world)->leader != leader;
}

/* ---- The leader goes silent, or loses ZooKeeper ---- */

static bool was_challenged_since(const struct world *world, int64_t from_ms)
{
    FOR_EACH_VALUE (struct master_facts, master, world->ledger->masters) {
        if (master->challenge.posted_ms > MAX(from_ms, 0))
            return true;
    }
    return false;
}

static bool silence_leader(struct world *world, int64_t timeout_ms)
{
    struct rng *rng = &world->rng;
    machine_set leader = ledger_term(world)->leader->machine->bit;
    bool answers_pings = rng_one_in(rng, 4);
    if (answers_pings)
        disruption_begin(world, DISRUPTION_CUT, leader, world->zookeeper->node.machine->bit,
                         FOR_GOOD_MS);
    else if (rng_one_in(rng, 4))
        disruption_begin(world, DISRUPTION_ONE_WAY, ~leader, leader, FOR_GOOD_MS);
    else
        disruption_begin(world, RNG_PICK(rng, DISRUPTION_PAUSE, DISRUPTION_CUT, DISRUPTION_ONE_WAY),
                         leader, EVERY_MACHINE, FOR_GOOD_MS);

    /* [Silent leaders] take longer if they answer pings, or have answered a challenge lately. */
    bool is_slow =
        answers_pings || was_challenged_since(world, world_now_ms(world) - 25 * timeout_ms);
    int64_t within_ms = is_slow ? timeout_ms * 3 + round_trips_ms(world, 24)
                                : timeout_ms * 8 / 5 + round_trips_ms(world, 12);
    REQUIRE(world, is_replaced_within(world, within_ms), SILENT_LEADER_REPLACED,
            "it still leads %" PRId64 " ms after it %s", within_ms,
            answers_pings ? "lost ZooKeeper" : "went silent");
    return true;
}

/* ---- The fault is not the leader's ---- */

static bool disturb_others(struct world *world, int64_t timeout_ms)
{
    if (!is_zookeeper_prompt(world))
        return false;
    struct rng *rng = &world->rng;
    const struct term *term = ledger_term(world);
    machine_set leader = term->leader->machine->bit;
    machine_set masters = machines_with_role(world, HOSTS_MASTER);
    machine_set standbys = masters & ~leader;
    machine_set zookeeper = world->zookeeper->node.machine->bit;
    int64_t pause_ms =
        MIN(HARMLESS_PAUSE_MS, world->scenario.master_settings->session_timeout_ms / 3);
    machine_set paused = rng_one_in(rng, 2) ? standbys : zookeeper;

    if (rng_one_in(rng, 3)) {
        machine_set side = rng_one_in(rng, 2) ? leader : standbys;
        disruption_begin(world, RNG_PICK(rng, DISRUPTION_CUT, DISRUPTION_ONE_WAY), side, masters,
                         FOR_GOOD_MS);
        world_run(world, rng_between(rng, 0, 4 * timeout_ms), UINT_MAX);
    } else if (rng_one_in(rng, 2)) {
        paused = masters;
    }
    disruption_begin(world, DISRUPTION_PAUSE, paused, EVERY_MACHINE,
                     rng_between(rng, pause_ms / 4, pause_ms));
    world_run(world, WATCH_MS, UINT_MAX);
    REQUIRE(world, ledger_term(world) == term && is_leading(term), KEEPS_TERM, "it has lost it");
    return true;
}

/* ---- The leader loses most workers ---- */

static bool cut_leader_from_workers(struct world *world, int64_t timeout_ms)
{
    struct rng *rng = &world->rng;
    const struct scenario *scenario = &world->scenario;
    machine_set leader = ledger_term(world)->leader->machine->bit;
    machine_set lost = machines_with_role(world, HOSTS_NATIVE_WORKER);
    unsigned kept = rng_between(rng, 0, scenario->native_workers / 4);
    for (unsigned i = 0; i < kept; i++)
        lost &= lost - 1;
    int64_t within_ms = WORKER_SILENCE_MS + HAND_OVER_AFTER_MS + round_trips_ms(world, 24) +
                        scenario->master_settings->leader_timeout_ms;
    /* Without pings, only the standbys' challenges say how many workers they hear. */
    if (rng_one_in(rng, 3)) {
        lost |= machines_with_role(world, HOSTS_MASTER) & ~leader;
        within_ms += 2 * timeout_ms;
    }
    /* [A handover] needs most of all workers to be lost, and takes some seconds. */
    int64_t worker_timeout_ms = scenario->master_settings->worker_timeout_ms;
    if (scenario->native_workers - kept <= scenario->spark_workers + kept ||
        within_ms > worker_timeout_ms * 3 / 4)
        return false;

    disruption_begin(world, RNG_PICK(rng, DISRUPTION_CUT, DISRUPTION_ONE_WAY), lost, leader,
                     FOR_GOOD_MS);
    REQUIRE(world, is_replaced_within(world, within_ms), HANDS_OVER,
            "it still leads after %" PRId64 " ms", within_ms);
    world->ledger->keeps_native_workers = true;
    world_run(world, worker_timeout_ms + WORKER_SILENCE_MS, UINT_MAX);
    world->ledger->keeps_native_workers = false;
    return true;
}

/* ---- Faults stay the same ---- */

static void begin_lasting_fault(struct world *world, machine_set among)
{
    struct rng *rng = &world->rng;
    machine_set masters = machines_with_role(world, HOSTS_MASTER);
    machine_set side = (rng_one_in(rng, 4) ? masters : rng_next(rng) & masters) & among;
    machine_set other_side = rng_next(rng) & among;
    disruption_begin(world, RNG_PICK(rng, DISRUPTION_CUT, DISRUPTION_ONE_WAY, DISRUPTION_REJECT),
                     side, other_side, FOR_GOOD_MS);
}

static bool keep_faults(struct world *world, int64_t timeout_ms)
{
    /* [Leadership settles] if the masters reach ZooKeeper promptly or not at all, and one does. */
    if (!is_zookeeper_prompt(world))
        return false;
    const struct settings *settings = world->scenario.master_settings;
    machine_set zookeeper = world->zookeeper->node.machine->bit;
    for (int64_t count = rng_between(&world->rng, 1, 3); count > 0; count--)
        begin_lasting_fault(world, ~zookeeper);
    const struct node *master =
        machines_draw_process(world, machines_with_role(world, HOSTS_MASTER));
    if (rng_one_in(&world->rng, 3))
        disruption_begin(world, DISRUPTION_CUT, master->machine->bit, zookeeper, FOR_GOOD_MS);

    /* [A handover] can wait for TCP to drop the links that still carry heartbeats one way. Then
     * each master in turn may lead, find that another hears more workers, and hand over. */
    world_run(world, world->scenario.tcp_timeout_ms + world->scenario.keepalive_ms, UINT_MAX);
    int64_t turn_ms = WORKER_SILENCE_MS + HAND_OVER_AFTER_MS + 3 * timeout_ms;
    world_run(world, 2 * settings->session_timeout_ms + world->scenario.masters * turn_ms,
              UINT_MAX);
    const struct term *term = ledger_term(world);
    g_autofree char *challenge = g_strdup(oldest_challenge(world));
    world_run(world, WATCH_MS, UINT_MAX);
    REQUIRE(world, ledger_term(world) == term, LEADERSHIP_SETTLES, "the leader has changed again");
    REQUIRE(world, is_leading(term), LEADERSHIP_SETTLES, "nobody leads");
    REQUIRE(world, !challenge || g_strcmp0(challenge, oldest_challenge(world)) != 0,
            LEADERSHIP_SETTLES, "%s is left", challenge);
    return true;
}

static bool is_any_master_overloaded(const struct world *world)
{
    int64_t now_ms = world_now_ms(world);
    FOR_EACH_VALUE (struct master_facts, master, world->ledger->masters) {
        const struct node *node = master->node;
        if (node->alive && (node->overloaded_until_ms > now_ms ||
                            node->busy_until_ms > now_ms + world->scenario.step_ms))
            return true;
    }
    return false;
}

/* A drill's fault would miss a daemon that starts while it lasts. */
static bool is_any_daemon_due_to_start(const struct world *world)
{
    FOR_EACH_VALUE (struct machine, machine, world->machines) {
        if ((machine->role == HOSTS_MASTER || machine->role == HOSTS_NATIVE_WORKER) &&
            alarm_is_set(&machine->start_next))
            return true;
    }
    return false;
}

bool drill_play(struct world *world)
{
    int64_t timeout_ms = standbys_timeout_ms(world);
    /* A packet that a slow path has delayed holds up its link even after that fault has ended. */
    if (timeout_ms == 0 || world_now_ms(world) < world->slow_until_ms ||
        is_any_master_overloaded(world) || is_any_daemon_due_to_start(world))
        return false;
    TRACE(world, "DRILL, with a leader timeout of %" PRId64 " ms", timeout_ms);
    switch (rng_between(&world->rng, 0, 4)) {
    case 0:
        return keep_faults(world, timeout_ms);
    case 1:
        return cut_leader_from_workers(world, timeout_ms);
    case 2:
        return disturb_others(world, timeout_ms);
    default:
        return silence_leader(world, timeout_ms);
    }
}
