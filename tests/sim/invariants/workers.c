/* Checks what is stored and listed of each worker: whether it is given up, drained or
 * decommissioned. */
#include "invariants/promises.h"
#include "proto/store.h"
#include "world/trace.h"

/* [Drains] end with the worker's process. A kept one is its host's, which check_host() covers. */
static bool may_lose_drain(const struct worker_facts *worker)
{
    return may_seem_gone(worker->node, worker->drain_epoch) || worker->restarted_since_drain ||
           host_is_kept(worker->node->machine);
}

static bool keep_is_stored(const struct machine *host)
{
    FOR_EACH_VALUE (struct worker_facts, worker, host->world->ledger->workers) {
        if (worker->node->machine == host && worker->keep_stored)
            return true;
    }
    return false;
}

static void check_host(const struct worker_facts *worker)
{
    const struct machine *host = worker->node->machine;
    if (drain_is_open(host))
        return;
    bool kept = host_is_kept(host);
    REQUIRE(host->world, keep_is_stored(host) == kept, kept ? NOTHING_LOST : NOTHING_TWICE,
            "the host %s is %s", host->name,
            kept ? "no longer kept drained" : "kept drained again");
    REQUIRE(host->world, !kept || !worker->stored_alive || worker->drain_stored, NOTHING_LOST,
            "%s escapes its host's drain", worker->description->id);
}

static void check_flags(const struct worker_facts *worker, bool drained, bool has_deadline,
                        bool decommissioned)
{
    const struct world *world = worker->node->world;
    const struct machine *host = worker->node->machine;
    const char *id = worker->description->id;
    if (!drain_is_open(host)) {
        REQUIRE(world, !drained || worker->drain_promised || host_is_kept(host), NOTHING_TWICE,
                "%s is drained again", id);
        REQUIRE(world, drained || !worker->drain_promised || may_lose_drain(worker), NOTHING_LOST,
                "%s is no longer drained", id);
        REQUIRE(world, has_deadline || !worker->deadline_promised || !drained, NOTHING_LOST,
                "%s has lost its deadline", id);
    }
    /* [A decommission can lapse] with a worker that is gone, or no longer listed. */
    REQUIRE(world,
            decommissioned || !worker->decommission_epoch || worker->restarted ||
                may_seem_gone(worker->node, worker->decommission_epoch) ||
                may_have_left_the_lists(worker),
            NOTHING_LOST, "%s is no longer decommissioned", id);
}

static void check_given_up(const struct worker_facts *worker)
{
    const struct world *world = worker->node->world;
    REQUIRE(world, !world->ledger->keeps_native_workers || worker->node->class->is_spark,
            HANDS_OVER, "%s is given up", worker->description->id);
    REQUIRE(world, may_be_given_up(worker->node, ledger_term(world)->epoch), NOTHING_ENDED,
            "%s is given up without cause", worker->description->id);
}

/* A worker that is given up may be back before that is stored. Only its reply then shows it. */
void check_registered(struct worker_facts *worker, const Fs__Message *reply)
{
    uint64_t epoch = worker->registered_epoch;
    if (reply->epoch->counter < epoch)
        return;
    REQUIRE(worker->node->world,
            reply->registered_worker->duplicate || !epoch || may_be_given_up(worker->node, epoch),
            NOTHING_ENDED, "%s is given up without cause, and is back", worker->description->id);
    worker->registered_epoch = reply->epoch->counter;
    worker->returning = false;
}

/* @record is NULL if the store no longer has one of @worker. */
static void note_record(struct worker_facts *worker, const Fs__WorkerRecord *record)
{
    worker->stored = record != NULL;
    worker->stored_alive = record && !record->dead;
    worker->drain_stored = record && record->drained;
    worker->decommission_stored = record && record->decommissioned;
    worker->keep_stored = record && record->drain_kept;
    worker->deadline_stored = record && record->drain_deadline_ms;
    check_flags(worker, worker->drain_stored, worker->deadline_stored, worker->decommission_stored);
    worker->drain_promised &= worker->drain_stored;
    worker->deadline_promised &= worker->deadline_stored;
    if (!worker->decommission_stored)
        worker->decommission_epoch = 0;
}

void check_worker_record(struct world *world, const char *id, GBytes *value)
{
    g_autoptr(Fs__WorkerRecord) record = RECORD_OPEN(WorkerRecord, value, NULL);
    FOR_EACH_VALUE (struct worker_facts, worker, world->ledger->workers) {
        if (worker_is(worker, record->description)) {
            REQUIRE(world, !record->decommissioned || worker->decommission_asked, NOTHING_TWICE,
                    "%s is decommissioned, and nobody asked for that", id);
            if (record->dead && worker->stored_alive)
                check_given_up(worker);
            note_record(worker, record);
        } else if (worker->stored && g_str_equal(worker->description->id, id)) {
            note_record(worker, NULL);
        }
    }
    FOR_EACH_VALUE (struct worker_facts, worker, world->ledger->workers) {
        if (worker_is(worker, record->description))
            check_host(worker);
    }
    for (size_t i = 0; i < record->n_executors; i++) {
        const Fs__ProcessId *executor = record->executors[i]->id;
        struct entry *entry = ledger_entry(world, executor->owner);
        entry->placed = MAX(entry->placed, executor->number + 1);
        check_preemption(entry, record->executors[i]);
    }
}

void check_worker_removal(struct world *world, const char *id)
{
    FOR_EACH_VALUE (struct worker_facts, worker, world->ledger->workers) {
        if (!worker->stored || !g_str_equal(worker->description->id, id))
            continue;
        if (worker->stored_alive)
            check_given_up(worker);
        note_record(worker, NULL);
        check_host(worker);
    }
}

const Fs__WorkerSummary *summary_of_worker(const Fs__MasterStateResponse *snapshot,
                                           const struct worker_facts *worker)
{
    for (size_t i = 0; i < snapshot->n_workers; i++) {
        if (worker_is(worker, snapshot->workers[i]->description))
            return snapshot->workers[i];
    }
    return NULL;
}

void check_listed_worker(const Fs__MasterStateResponse *snapshot, const struct worker_facts *worker)
{
    const Fs__WorkerSummary *listed = summary_of_worker(snapshot, worker);
    if (listed)
        check_flags(worker, listed->drained, listed->drain_deadline_ms != 0,
                    listed->state != FS__WORKER_STATE__WORKER_ALIVE);
}

static void check_drain_stored(const struct worker_facts *worker, const Fs__RequestDrain *order)
{
    const struct machine *host = worker->node->machine;
    const char *id = worker->description->id;
    bool is_stored = worker->drain_stored == (bool)order->drained &&
                     (worker->deadline_stored || !order->deadline_in_ms);
    REQUIRE(host->world, is_stored || may_lose_drain(worker), STORE_THEN_TELL,
            "%s is said to be %s", id, order->drained ? "drained" : "undrained");
    bool kept = order->drained && (order->keep || host_is_kept(host));
    REQUIRE(host->world, keep_is_stored(host) == kept, STORE_THEN_TELL,
            "the host %s is said to be %s", host->name, kept ? "kept drained" : "not kept");
}

static void check_drain_answer(struct worker_facts *worker, const Fs__RequestDrain *order,
                               bool success)
{
    const struct machine *host = worker->node->machine;
    struct ledger *ledger = host->world->ledger;
    if (success)
        check_drain_stored(worker, order);
    else
        REQUIRE(host->world,
                worker->drain_promised ? may_lose_drain(worker) : may_be_given_up(worker->node, 0),
                NOTHING_LOST, "the leader does not know %s", worker->description->id);

    /* An order names an id, and a worker that restarts within a second has the same one again. One
     * about a kept drain reaches the whole host. */
    ledger->kept_hosts = (ledger->kept_hosts & ~host->bit) | (keep_is_stored(host) ? host->bit : 0);
    FOR_EACH_VALUE (struct worker_facts, other, ledger->workers) {
        if (other->node->machine == host) {
            other->drain_promised = other->drain_stored;
            other->deadline_promised = other->deadline_stored;
        }
    }
}

void check_worker_answer(const struct request *request, bool success)
{
    struct worker_facts *worker = request->worker;
    const struct world *world = worker->node->world;
    if (request_is(request, RequestDrain)) {
        check_drain_answer(worker, request->body, success);
        return;
    }
    /* [A decommission can lapse], and a worker that is DEAD cannot be decommissioned. */
    REQUIRE(world,
            (success && (worker->decommission_stored || worker->restarted)) ||
                may_be_given_up(worker->node, 0),
            success ? STORE_THEN_TELL : NOTHING_LOST, "%s is not decommissioned",
            worker->description->id);
    if (worker->decommission_stored && !worker->decommission_epoch)
        worker->decommission_epoch = ledger_term(world)->epoch;
}
