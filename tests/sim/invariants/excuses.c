#include "invariants/excuses.h"

#include "world/disruption.h"

enum {
    YOUNG_MS = 30 * 1000
};

static int64_t end_ms(const struct term *term)
{
    return MIN(term->until_ms, world_now_ms(term->leader->world));
}

bool may_seem_gone(const struct node *peer, uint64_t epoch)
{
    /* [Running work] covers only workers and drivers that stay up. */
    const struct worker_facts *worker = ledger_worker(peer);
    if (worker ? worker->stopping || !(peer->alive || worker->away) : !peer->alive)
        return true;
    /* [A firewall can look like a death], but only at an address that has answered a dial. */
    FOR_EACH_VALUE (struct term, term, peer->world->ledger->terms) {
        if (term->epoch >= epoch &&
            firewall_has_refused(peer->machine, term->leader->machine,
                                 MAX(term->from_ms, peer->answered_dial_ms), end_ms(term)))
            return true;
    }
    return false;
}

static int64_t longest_disruption_in(const struct node *peer, const struct term *term)
{
    return longest_disruption_ms(peer->machine, term->leader->machine, term->from_ms, end_ms(term));
}

static int64_t longest_out_of_reach_ms(const struct node *peer, const struct term *term)
{
    int64_t disrupted_ms = longest_disruption_in(peer, term);
    /* [Spark's peers must be dialled] after a failover or a broken link. */
    bool needs_dial =
        peer->class->is_spark && (peer->started_ms <= term->from_ms || disrupted_ms > 0);
    return needs_dial && peer->machine->inbound != INBOUND_OPEN ? end_ms(term) - term->from_ms
                                                                : disrupted_ms;
}

static int64_t longest_silence_ms(const struct worker_facts *worker)
{
    return MAX(worker->longest_silence_ms, world_now_ms(worker->node->world) - worker->heard_ms);
}

/* [Silent peers] are given up after their timeout. By [Worker restarts], one that has restarted is
 * given up after its orphan timeout too. */
static bool may_have_timed_out(const struct node *peer, uint64_t epoch)
{
    const struct world *world = peer->world;
    const struct worker_facts *worker = ledger_worker(peer);
    if (worker && worker->restarted &&
        longest_silence_ms(worker) >= worker->description->orphan_timeout_ms)
        return true;
    if (peer->machine->role == HOSTS_NATIVE_WORKER && !worker_was_silent(worker, epoch))
        return false;
    /* Half of the silence must be the fault of the peer or of the network. The last heartbeat may
     * have been a quarter of the timeout old, and [Clocks] lets a leader's pause count as much. */
    int64_t enough_ms = world->scenario.master_settings->worker_timeout_ms / 2;
    enough_ms -= worker ? worker->away_ms : 0;
    FOR_EACH_VALUE (struct term, term, world->ledger->terms) {
        if (term->epoch >= epoch && longest_out_of_reach_ms(peer, term) >= enough_ms)
            return true;
    }
    return false;
}

bool may_be_given_up(const struct node *peer, uint64_t epoch)
{
    return may_seem_gone(peer, epoch) || may_have_timed_out(peer, epoch);
}

bool run_may_be_given_up(const struct run *run)
{
    /* [A stock worker obeys late launches], which the leader has written off. */
    return run->late || may_be_given_up(run->worker->node, run->epoch);
}

/* [A stock worker keeps no report], so one that is lost with a link or a leader is lost for good.
 */
bool end_may_be_unknown(const struct run *run)
{
    const struct node *worker = run->worker->node;
    const struct term *term = ledger_term(worker->world);
    return worker->class->is_spark && !run->on_machine &&
           (run->end_reported_in != term || longest_disruption_in(worker, term) > 0);
}

/* [Unconfirmed launches] and a decommission wait for as long as their worker is listed as DEAD. */
bool may_have_left_the_lists(const struct worker_facts *worker)
{
    const struct world *world = worker->node->world;
    const struct settings *settings = world->scenario.master_settings;
    int64_t timeout_ms = settings->worker_timeout_ms;
    int64_t dead_after_ms =
        worker->restarted ? MIN(timeout_ms, worker->description->orphan_timeout_ms) : timeout_ms;
    return may_have_timed_out(worker->node, 0) &&
           longest_silence_ms(worker) >=
               dead_after_ms + settings->dead_worker_persistence * timeout_ms;
}

bool masters_clocks_have_jumped(const struct world *world)
{
    FOR_EACH_VALUE (struct machine, machine, world->machines) {
        if (machine->role == HOSTS_MASTER && machine->wall_offset_ms != 0)
            return true;
    }
    return false;
}

static bool is_unsupervised_driver(const struct run *run)
{
    const Fs__DriverDescription *driver = run->entry->submission->driver;
    return driver && !driver->supervise;
}

/* [Drains] kill no unsupervised driver. By [Clocks], a new leader reads a deadline off its wall
 * clock, so it can be early or late. */
bool may_be_moved(const struct run *run)
{
    const struct world *world = run->worker->node->world;
    int64_t from_ms = run->worker->may_move_from_ms;
    /* [Preemption] takes an executor once its grace period is over. */
    if (run->preempted && (node_now(ledger_term(world)->leader).wall_ms >= run->kill_at_wall_ms ||
                           masters_clocks_have_jumped(world)))
        return true;
    /* [Worker restarts] end a deadline or a decommission, and the executors that were told of it.
     */
    if (run->entry->submission->app && run->worker->restarted &&
        (from_ms != NEVER || run->worker->decommission_asked))
        return true;
    return !is_unsupervised_driver(run) && from_ms != NEVER &&
           (world_now_ms(world) >= from_ms || masters_clocks_have_jumped(world));
}

bool may_outstay_deadline(const struct run *run)
{
    return is_unsupervised_driver(run) || masters_clocks_have_jumped(run->worker->node->world);
}

/* [A warning is not acknowledged], so a fault on the app's link can hold it back. */
bool may_miss_warning(const struct run *run)
{
    const struct submission *app = run->entry->submission;
    FOR_EACH_VALUE (struct term, term, app->client->world->ledger->terms) {
        if (term->epoch >= run->epoch && longest_disruption_in(app->client, term) > 0)
            return true;
    }
    return !app->client->alive;
}

/* [Failing apps]: only an executor that fails young counts. By [Clocks], the masters' wall clocks
 * give the age of one on a stock worker. */
bool may_count_as_failure(const struct run *run)
{
    if (!run->failed)
        return run->failed_to_start;
    const struct node *worker = run->worker->node;
    return run->age_ms < YOUNG_MS ||
           (worker->class->is_spark && masters_clocks_have_jumped(worker->world));
}

/* [The history is limited], and an operator can clear it. */
bool history_may_drop(const struct submission *submission, unsigned more)
{
    const struct world *world = submission->client->world;
    const struct settings *settings = world->scenario.master_settings;
    int64_t records = more;
    FOR_EACH_VALUE (struct entry, entry, world->ledger->entries)
        records += !entry->live && entry->remembered && !entry->submission->app == !submission->app;
    return records > (submission->app ? settings->retained_apps : settings->retained_drivers) ||
           ledger_has_open_order(world, PB_DESCRIPTOR_RequestClearHistory);
}
