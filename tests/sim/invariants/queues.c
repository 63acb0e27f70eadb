/* Checks what is stored of queues, moves, preemptions and usage. */
#include "invariants/promises.h"
#include "proto/store.h"
#include "world/trace.h"

/* ---- The file ---- */

static bool is_result_of(const Fs__QueueFile *file, const Fs__RequestApplyQueues *order)
{
    if (!file || order->clear)
        return !file && order->clear;
    return file->text.len == order->file->text.len &&
           memcmp(file->text.data, order->file->text.data, file->text.len) == 0;
}

static void note_requeue(struct world *world)
{
    world->ledger->requeued_wall_ms = node_now(ledger_term(world)->leader).wall_ms;
}

static void note_file(struct world *world, const Fs__QueueFile *file)
{
    bool is_ordered = false;
    FOR_EACH_VALUE (struct request, request, world->ledger->open_orders)
        is_ordered |= request_is(request, RequestApplyQueues) && is_result_of(file, request->body);
    REQUIRE(world, is_ordered, NOTHING_TWICE, "the queue file changes, and nobody asked for that");
    world->ledger->queue_file = file;
    note_requeue(world);
}

void check_queue_file(struct world *world, const char *id G_GNUC_UNUSED, GBytes *value)
{
    const Fs__QueuesRecord *record =
        world_keep(world, RECORD_OPEN(QueuesRecord, value, NULL), pb_free);
    note_file(world, record->file);
}

void check_queue_file_removal(struct world *world, const char *id G_GNUC_UNUSED)
{
    note_file(world, NULL);
}

/* ---- Each job's queue and priority ---- */

static bool is_moved_to(const Fs__QueueChoice *choice, const Fs__RequestMove *move)
{
    return move && choice->priority == move->priority &&
           (g_str_equal(choice->queue, move->queue) || g_str_equal(move->queue, PASSING_QUEUE));
}

/* If the file is cleared, and the next lacks a job's queue, that job goes to the default queue. */
static bool is_same_choice(const Fs__QueueChoice *now, const Fs__QueueChoice *before)
{
    return is_moved_to(now, PB(RequestMove, .queue = before->queue, .priority = before->priority));
}

void check_choice(struct entry *entry, const Fs__QueueChoice *choice)
{
    struct world *world = entry->submission->client->world;
    if (!world->scenario.has_queues || (entry->choice && pb_equal(entry->choice, choice)))
        return;
    REQUIRE(world,
            !entry->choice || is_same_choice(choice, entry->choice) ||
                is_moved_to(choice, open_move(entry)),
            NOTHING_LOST, "%s goes to queue %s, and nobody moved it", entry->id, choice->queue);
    if (entry->choice)
        note_requeue(world);
    entry->choice = world_keep(world, pb_copy(choice), pb_free);
}

void check_listed_choice(const struct entry *entry, const Fs__QueueChoice *listed)
{
    const struct world *world = entry->submission->client->world;
    if (open_move(entry) || ledger_has_open_order(world, PB_DESCRIPTOR_RequestApplyQueues))
        return;
    REQUIRE(world,
            world->ledger->queue_file ? is_same_choice(listed, entry->choice) : !*listed->queue,
            NOTHING_LOST, "the leader has %s in queue \"%s\"", entry->id, listed->queue);
}

void check_queue_answer(const struct world *world, const struct request *request,
                        const Fs__Answer *answer)
{
    if (request->entry)
        REQUIRE(world,
                !answer->success || !request->entry->live ||
                    is_moved_to(request->entry->choice, request->body),
                STORE_THEN_TELL, "%s is said to be moved", request->entry->id);
    else
        REQUIRE(world, answer->success && is_result_of(world->ledger->queue_file, request->body),
                STORE_THEN_TELL, "the queue file is said to be applied: %s", answer->message);
}

/* ---- Preemptions ---- */

bool entry_is_within(const struct entry *entry, const Fs__QueueSettings *queue)
{
    const char *name = entry->choice->queue;
    size_t length = strlen(queue->name);
    return g_str_has_prefix(name, queue->name) && (name[length] == '\0' || name[length] == '/');
}

bool may_be_preempted(const struct entry *entry)
{
    const Fs__QueueFile *file = entry->submission->client->world->ledger->queue_file;
    bool may = file && file->preempts;
    for (size_t i = 0; may && i < file->n_queues; i++)
        may = file->queues[i]->preemptible || !entry_is_within(entry, file->queues[i]);
    return may;
}

/* An open order may have changed the rules in the same commit. */
void check_preemption(struct entry *entry, const Fs__Process *executor)
{
    const struct world *world = entry->submission->client->world;
    if (!entry->live || !world->scenario.has_queues)
        return;
    struct run *run = entry_run(entry, executor->id->number);
    if (run->preempted) {
        REQUIRE(world, *executor->preempted_for && executor->kill_at_ms == run->kill_at_wall_ms,
                NOTHING_LOST, "the warning of %s/%u is forgotten", entry->id, run->number);
    } else if (*executor->preempted_for) {
        REQUIRE(world,
                may_be_preempted(entry) || open_move(entry) ||
                    ledger_has_open_order(world, PB_DESCRIPTOR_RequestApplyQueues),
                NOTHING_ENDED, "%s/%u may not be preempted", entry->id, run->number);
        run->preempted = true;
        run->kill_at_wall_ms = executor->kill_at_ms;
        world->ledger->preempted_ms = world_now_ms(world);
        world->stats->preemptions++;
    }
}

/* ---- Usage ---- */

void check_usage(struct world *world, const char *day, GBytes *value)
{
    g_autoptr(Fs__UsageRecord) record = RECORD_OPEN(UsageRecord, value, NULL);
    double core_seconds = 0;
    for (size_t i = 0; i < record->n_rows; i++)
        core_seconds += record->rows[i]->core_seconds;
    double *before = g_hash_table_lookup(world->ledger->usage, day);
    if (!before) {
        before = WORLD_NEW(world, double);
        g_hash_table_insert(world->ledger->usage, world_keep(world, g_strdup(day), g_free), before);
    }
    REQUIRE(world, core_seconds > *before - 1e-6, NOTHING_LOST, "the usage of %s goes down", day);
    *before = core_seconds;
}
