/* Checks what is stored and listed of each worker: whether it is given up, drained or
 * decommissioned. */
#include "invariants/promises.h"
#include "proto/store.h"
#include "world/trace.h"

/* [Drains] end with the worker's process. */
static bool may_lose_drain(const struct worker_facts *worker)
{
    return may_seem_gone(worker->node, worker->drain_epoch) || worker->restarted_since_drain;
}

static void check_flags(const struct worker_facts *worker, bool drained, bool decommissioned)
{
    const struct world *world = worker->node->world;
    const char *id = worker->description->id;
    if (!drain_is_open(worker)) {
        REQUIRE(world, !drained || worker->drain_promised, NOTHING_TWICE, "%s is drained again",
                id);
        REQUIRE(world, drained || !worker->drain_promised || may_lose_drain(worker), NOTHING_LOST,
                "%s is no longer drained", id);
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
    check_flags(worker, worker->drain_stored, worker->decommission_stored);
    worker->drain_promised &= worker->drain_stored;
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
    for (size_t i = 0; i < record->n_executors; i++) {
        const Fs__ProcessId *executor = record->executors[i]->id;
        struct entry *entry = ledger_entry(world, executor->owner);
        entry->placed = MAX(entry->placed, executor->number + 1);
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
        check_flags(worker, listed->drained, listed->state != FS__WORKER_STATE__WORKER_ALIVE);
}

static void check_drain_answer(struct worker_facts *worker, bool drained, bool success)
{
    const struct world *world = worker->node->world;
    const char *id = worker->description->id;
    if (success)
        REQUIRE(world, worker->drain_stored == drained || may_lose_drain(worker), STORE_THEN_TELL,
                "%s is said to be %s", id, drained ? "drained" : "undrained");
    else
        REQUIRE(world,
                worker->drain_promised ? may_lose_drain(worker) : may_be_given_up(worker->node, 0),
                NOTHING_LOST, "the leader does not know %s", id);
    /* An order names an id, and a worker that restarts within a second has the same one again. */
    FOR_EACH_VALUE (struct worker_facts, other, world->ledger->workers) {
        if (g_str_equal(other->description->id, id))
            other->drain_promised = other->drain_stored;
    }
}

void check_worker_answer(const struct request *request, bool success)
{
    struct worker_facts *worker = request->worker;
    const struct world *world = worker->node->world;
    if (request_is(request, RequestDrain)) {
        check_drain_answer(worker, ((const Fs__RequestDrain *)request->body)->drained, success);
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
