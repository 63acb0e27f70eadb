/* world.h - one run of the simulation: its clock, its random numbers and its machines. What the
 * world allocates lives until the run ends, so no pointer to it can dangle. */
#pragma once

#include "base/collections.h"
#include "base/traffic.h"
#include "world/clock.h"
#include "world/scenario.h"

enum machine_role {
    HOSTS_ZOOKEEPER,
    HOSTS_MASTER,
    HOSTS_NATIVE_WORKER,
    HOSTS_SPARK_WORKER,
    HOSTS_NATIVE_CLIENT,
    HOSTS_SPARK_DRIVER,
};

typedef uint64_t machine_set;
#define EVERY_MACHINE UINT64_MAX

/* What becomes of a dial to a machine. One behind NAT can dial out, but cannot be dialled. */
enum inbound {
    INBOUND_OPEN,
    INBOUND_REFUSED,
    INBOUND_DROPPED,
};

/* A host. It runs one process at a time, and starts another when that one ends. */
struct machine {
    struct world *world;
    enum machine_role role;
    char name[8];
    machine_set bit;
    enum inbound inbound;
    struct node *node; /* the latest process, which may have ended */
    struct alarm start_next;
    bool powered_off;
    int64_t wall_offset_ms;

    /* The combined effect of the disruptions that are in force */
    machine_set cut_from; /* those that its packets do not reach */
    machine_set rejected_by;
    machine_set slow_to;
};

/* What outlasts a run. The counts are sums over all runs. */
struct stats {
    uint64_t steps;
    uint64_t simulated_ms;
    uint64_t faults;
    uint64_t failovers;
    uint64_t multis;
    uint64_t processes;
    uint64_t preemptions;
    char last_broken[256]; /* the report of the last run that broke a promise */
};

struct world {
    struct rng rng;
    struct clock clock;
    struct scenario scenario;
    struct stats *stats;
    bool traced;
    bool faults_stopped;   /* there will be no new work or exits either */
    int64_t slow_until_ms; /* when the last packet on a slow path arrives */

    GPtrArray *machines; /* the masters first */
    GPtrArray *disruptions;
    GPtrArray *sockets;
    struct zookeeper *zookeeper;
    struct ledger *ledger;
    /* Lets the oracle see each message just before its receiver does. @link is the receiver's. */
    void (*on_message)(const struct node *sender, const struct node *receiver, link_id link,
                       GBytes *message);

    const struct node *acting; /* whose step this is, if anyone's */
    unsigned steps_this_instant;
    GArray *allocations;
};

void world_init(struct world *world, uint64_t seed, struct stats *stats, bool traced);
void world_clear(struct world *world);

/* Has @thing passed to @release when the run ends, latest first, and returns it. */
void *world_keep(struct world *world, void *thing, GDestroyNotify release);
#define WORLD_NEW(world, Type) ((Type *)world_keep(world, g_new0(Type, 1), g_free))

/* An array that owns nothing, and lasts for the run. */
GPtrArray *world_array(struct world *world);

/* @node may be NULL. While it is paused, the alarm is held back. */
struct alarm world_alarm(struct world *world, struct node *node, void (*ring)(void *), void *owner);

/* Takes steps until @duration_ms has passed, but no more than @most_steps. */
void world_run(struct world *world, int64_t duration_ms, unsigned most_steps);

static inline int64_t world_now_ms(const struct world *world)
{
    return world->clock.now_ms;
}
