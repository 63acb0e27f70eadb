#include "invariants/sharing.h"

#include "actors/master_host.h"
#include "base/error.h"
#include "invariants/promises.h"

enum {
    QUIET_MS = 8000 /* longer than any file's preemption.after and grace together */
};

#define TOLERANCE 1e-6

struct use {
    double cores;
    double memory_mb;
    double gpus;
    double apps;
    int64_t last_launch_wall_ms;
};

static double amount_in(const struct use *use, const char *name)
{
    if (g_str_equal(name, "cores"))
        return use->cores;
    if (g_str_equal(name, "memory"))
        return use->memory_mb;
    return g_str_equal(name, GPU) ? use->gpus : use->apps;
}

static void add_allocation(struct use *use, const Fs__Allocation *allocation, int sign)
{
    use->cores += sign * allocation->cores;
    use->memory_mb += sign * allocation->memory_mb;
    use->gpus += sign * count_gpus(allocation);
}

/* [Caps] leave out the executors of a worker that is being emptied. So with @snapshot, this does.
 */
static struct use use_of(const struct world *world, const Fs__QueueSettings *queue,
                         const Fs__MasterStateResponse *snapshot)
{
    struct use use = {0};
    FOR_EACH_VALUE (struct entry, entry, world->ledger->entries) {
        if (!entry->live || !entry_is_within(entry, queue))
            continue;
        use.apps += entry->submission->app && entry->placed > 0;
        FOR_EACH_VALUE (struct run, run, entry->runs) {
            if (!run->on_machine ||
                (snapshot && is_emptied(summary_of_worker(snapshot, run->worker))))
                continue;
            add_allocation(&use, run->process->allocation, 1);
            use.apps += entry->submission->driver != NULL;
            use.last_launch_wall_ms = MAX(use.last_launch_wall_ms, run->process->launched_ms);
        }
    }
    return use;
}

/* The name of a cap that @use is over, or NULL. */
static const char *broken_cap(const Fs__QueueSettings *queue, const struct use *use)
{
    for (size_t i = 0; i < queue->n_max; i++) {
        if (amount_in(use, queue->max[i]->name) > queue->max[i]->value)
            return queue->max[i]->name;
    }
    return NULL;
}

/* ---- Caps ---- */

static bool drivers_share_may_forbid(const Fs__MasterStateResponse *snapshot, double share,
                                     const struct need *need)
{
    struct use room = {0};
    for (size_t i = 0; i < snapshot->n_workers; i++) {
        const Fs__WorkerSummary *worker = snapshot->workers[i];
        if (worker->state == FS__WORKER_STATE__WORKER_ALIVE && !worker->drained)
            add_allocation(&room, worker->description->capacity, 1);
    }
    room = (struct use){room.cores * share, .memory_mb = room.memory_mb * share};
    for (size_t i = 0; i < snapshot->n_active_drivers; i++) {
        if (*snapshot->active_drivers[i]->worker_id) {
            add_allocation(&room, snapshot->active_drivers[i]->allocation, -1);
            room.apps++;
        }
    }
    return share < 1 && room.apps > 0 &&
           (need->cores > room.cores || need->memory_mb > room.memory_mb);
}

bool cap_may_forbid(const Fs__MasterStateResponse *snapshot, const struct entry *entry,
                    const struct need *need)
{
    const struct world *world = entry->submission->client->world;
    const Fs__QueueFile *file = world->ledger->queue_file;
    for (size_t i = 0; file && i < file->n_queues; i++) {
        if (!entry_is_within(entry, file->queues[i]))
            continue;
        struct use use = use_of(world, file->queues[i], NULL);
        use.cores += need->cores;
        use.memory_mb += need->memory_mb;
        use.apps = entry->submission->driver || entry->placed == 0 ? use.apps + 1 : 0;

        /* A worker's summary does not say for which queue it is held. */
        for (size_t j = 0; j < snapshot->n_workers; j++)
            add_allocation(&use, snapshot->workers[j]->claimed, 1);
        if (broken_cap(file->queues[i], &use))
            return true;
    }
    return file && entry->submission->driver &&
           drivers_share_may_forbid(snapshot, file->drivers_max_share, need);
}

/* ---- Preemption ---- */

/* NULL unless the entry's queue is at the top, and has no children. */
static const Fs__QueueSummary *plain_queue_of(const Fs__QueuesResponse *queues,
                                              const struct entry *entry)
{
    const Fs__QueueSummary *found = NULL;
    for (size_t i = 0; i < queues->n_queues; i++) {
        const char *name = queues->queues[i]->settings->name;
        if (g_str_equal(name, entry->choice->queue) && *name != 'b')
            found = queues->queues[i];
    }
    return found;
}

static double share_of(const Fs__QueuesResponse *queues, const struct use *use)
{
    double share = 0;
    for (size_t i = 0; i < queues->n_capacity; i++)
        share = MAX(share, amount_in(use, queues->capacity[i]->name) / queues->capacity[i]->value);
    return share;
}

static bool can_spare(const Fs__MasterStateResponse *snapshot, const Fs__QueuesResponse *queues,
                      const struct run *run)
{
    const Fs__QueueSummary *queue = plain_queue_of(queues, run->entry);
    if (!queue || !run->entry->submission->app || !may_be_preempted(run->entry) ||
        queue->settings->n_guarantee > 0)
        return false;
    struct use use = use_of(run->worker->node->world, queue->settings, snapshot);
    add_allocation(&use, run->process->allocation, -1);
    double after = share_of(queues, &use);
    return after > queue->fair_share - TOLERANCE * TOLERANCE &&
           after < queue->used_share - TOLERANCE;
}

/* By [Clocks], a grace period can last longer after a failover. */
bool nothing_gives_way(const Fs__MasterStateResponse *snapshot, const struct entry *entry,
                       const struct need *need, GError **error)
{
    const struct world *world = entry->submission->client->world;
    g_autoptr(Fs__QueuesResponse) queues = master_host_queues(ledger_term(world)->leader);
    const Fs__QueueSummary *own = queues ? plain_queue_of(queues, entry) : NULL;
    if (!own || own->used_share > 0 || own->fair_share < TOLERANCE ||
        own->waiting_apps + own->waiting_drivers != 1 || masters_clocks_have_jumped(world))
        return true;
    FOR_EACH_VALUE (struct worker_facts, worker, world->ledger->workers) {
        FOR_EACH_VALUE (struct run, run, worker->runs) {
            struct need rest = *need;
            rest.cores -= run->process->allocation->cores;
            rest.memory_mb -= run->process->allocation->memory_mb;
            rest.gpus -= count_gpus(run->process->allocation);
            if (has_room(summary_of_worker(snapshot, worker), &rest, false) &&
                can_spare(snapshot, queues, run))
                return fail_with(error, "%s has nothing of its share, and %s/%u could give way",
                                 entry->id, run->entry->id, run->number);
        }
    }
    return true;
}

bool queues_are_at_rest(const struct world *world, const Fs__MasterStateResponse *snapshot,
                        GError **error)
{
    const struct ledger *ledger = world->ledger;
    if (ledger->preempted_ms > 0 && world_now_ms(world) - ledger->preempted_ms < QUIET_MS)
        return fail_with(error, "preemption goes on");

    /* [Caps] end nothing, so a new file or a move can leave a queue over its cap. */
    const Fs__QueueFile *file = ledger->queue_file;
    for (size_t i = 0; file && !masters_clocks_have_jumped(world) && i < file->n_queues; i++) {
        struct use use = use_of(world, file->queues[i], snapshot);
        use.apps = 0;
        const char *cap = broken_cap(file->queues[i], &use);
        if (cap && use.last_launch_wall_ms > ledger->requeued_wall_ms)
            return fail_with(error, "queue %s has grown over max.%s", file->queues[i]->name, cap);
    }
    return true;
}
