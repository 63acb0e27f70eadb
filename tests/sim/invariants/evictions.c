/* Checks that a master which runs is evicted only for a reason that docs/guarantees.md names. */
#include "actors/master_host.h"
#include "invariants/promises.h"
#include "world/disruption.h"
#include "world/trace.h"
#include "world/zookeeper.h"

enum {
    /* A suspect ends the step that is in flight, hears its watch, lists the nodes and deletes the
     * challenge. If it is just joining the election, that takes a few more messages. */
    MESSAGES_TO_ANSWER = 10
};

/* NULL if that process has ended. @hex_id may be followed by other text. */
static struct master_facts *find_live_master(const struct world *world, const char *hex_id)
{
    uint64_t process_id = g_ascii_strtoull(hex_id, NULL, 16);
    FOR_EACH_VALUE (struct master_facts, master, world->ledger->masters) {
        if (master->process_id == process_id && master->node->alive)
            return master;
    }
    return NULL;
}

static bool has_election_node(const struct master_facts *master)
{
    const struct world *world = master->node->world;
    const struct znode *folder = znodes_find(&world->zookeeper->znodes, ELECTION);
    FOR_EACH_VALUE (struct znode, znode, folder->children) {
        if (find_live_master(world, znode->name) == master)
            return true;
    }
    return false;
}

static bool has_lost_zookeeper_since(const struct node *master, int64_t from_ms)
{
    const struct world *world = master->world;
    return master->in_touch_since_ms >= from_ms ||
           longest_disruption_ms(master->machine, world->zookeeper->node.machine, from_ms,
                                 world_now_ms(world)) > 0;
}

static bool was_refused(const struct master_facts *evictor, const struct master_facts *victim,
                        int64_t until_ms)
{
    return firewall_has_refused(victim->node->machine, evictor->node->machine,
                                victim->node->answered_dial_ms, until_ms);
}

/* [Suspicion]: a suspect is safe if it can answer in a fifth of the timeout. By [A firewall can
 * look like a death], one that refuses dials has a twentieth, even if ZooKeeper stalls in it. */
static bool may_miss_challenge(const struct master_facts *evictor,
                               const struct master_facts *suspect)
{
    const struct world *world = suspect->node->world;
    const struct challenge *challenge = &evictor->challenge;
    int64_t now_ms = world_now_ms(world);
    int64_t answer_ms = MESSAGES_TO_ANSWER * world->scenario.latency_ms +
                        node_busy_ms(suspect->node) - challenge->suspect_busy_ms;
    if (has_lost_zookeeper_since(suspect->node, challenge->posted_ms))
        return true;
    if (!was_refused(evictor, suspect, now_ms))
        return answer_ms > evictor->leader_timeout_ms / 5;
    return answer_ms > evictor->leader_timeout_ms / 20 ||
           longest_disruption_ms(world->zookeeper->node.machine, suspect->node->machine,
                                 challenge->posted_ms, now_ms) > 0;
}

/* [A firewall can look like a death]. Only a master that is known to lead is challenged first, and
 * only if both have a leader timeout. */
static bool may_skip_challenge(const struct master_facts *evictor,
                               const struct master_facts *victim)
{
    const struct world *world = victim->node->world;
    const struct term *term = ledger_term(world);
    bool has_stepped_down = master_host_state(victim->node) == FS__MASTER_STATE__MASTER_STANDBY &&
                            !master_host_is_loading(victim->node);
    bool is_known_to_lead = term && term->leader == victim->node && !has_stepped_down &&
                            !has_lost_zookeeper_since(evictor->node, term->from_ms) &&
                            evictor->node->overloaded_until_ms < term->from_ms;
    if (!is_known_to_lead || evictor->leader_timeout_ms == 0 || victim->leader_timeout_ms == 0)
        return was_refused(evictor, victim, world_now_ms(world));
    return was_refused(evictor, victim, term->from_ms + evictor->leader_timeout_ms);
}

static void check_eviction(const struct master_facts *evictor, const struct master_facts *victim,
                           bool challenged)
{
    const struct world *world = victim->node->world;
    const char *name = victim->node->machine->name;
    if (!challenged) {
        REQUIRE(world, may_skip_challenge(evictor, victim), NO_NEEDLESS_EVICTION,
                "%s is evicted without a challenge%s", name,
                was_refused(evictor, victim, world_now_ms(world)) ? ", for a refusal" : "");
        return;
    }
    REQUIRE(world, evictor->leader_timeout_ms > 0 && victim->leader_timeout_ms > 0,
            NO_NEEDLESS_EVICTION, "%s is suspected, though that is turned off", name);
    REQUIRE(world, may_miss_challenge(evictor, victim), NO_NEEDLESS_EVICTION,
            "%s is evicted, and had no time to answer or did not use it", name);
}

/* @ids are the challenger's and the suspect's, as in the node's name. */
static void note_challenge(struct master_facts *challenger, const char *ids)
{
    const struct world *world = challenger->node->world;
    const struct master_facts *suspect = find_live_master(world, strchr(ids, '.') + 1);
    challenger->challenge = (struct challenge){
        .posted_ms = world_now_ms(world),
        .suspect_busy_ms = suspect ? node_busy_ms(suspect->node) : 0,
    };
}

void check_election_ops(const struct node *writer, GPtrArray *ops)
{
    struct master_facts *master = ledger_master(writer);
    bool challenged = false;
    FOR_EACH_VALUE (struct zk_op, op, ops) {
        if (op->kind == OP_CHECK || !g_str_has_prefix(op->path, ELECTION "/"))
            continue;
        const char *name = op->path + sizeof ELECTION;
        if (g_str_has_prefix(name, CHALLENGE_PREFIX)) {
            challenged = true;
            if (op->kind != OP_DELETE)
                note_challenge(master, name + strlen(CHALLENGE_PREFIX));
            continue;
        }
        /* A master that has joined again has given its earlier node up. */
        const struct master_facts *owner = find_live_master(writer->world, name);
        if (op->kind == OP_DELETE && owner && owner != master && !has_election_node(owner))
            check_eviction(master, owner, challenged);
    }
}
