#include "invariants/fit.h"

#include "actors/workload.h"
#include "base/error.h"
#include "invariants/promises.h"
#include "invariants/sharing.h"

bool has_our_spark(const Fs__WorkerDescription *worker)
{
    for (size_t i = 0; i < worker->n_spark_releases; i++) {
        if (g_str_equal(worker->spark_releases[i]->version, SPARK_VERSION))
            return true;
    }
    return worker->n_spark_releases == 0;
}

int32_t count_gpus(const Fs__Allocation *allocation)
{
    const Fs__ResourceAddresses *gpus = allocation_find(allocation, GPU);
    return gpus ? (int32_t)gpus->n_addresses : 0;
}

bool is_emptied(const Fs__WorkerSummary *worker)
{
    return worker->state != FS__WORKER_STATE__WORKER_ALIVE || worker->drain_deadline_ms;
}

bool serves_demand(const Fs__MasterStateResponse *snapshot, const struct run *run)
{
    return run->on_machine &&
           (run->entry->submission->app->run_to_completion ||
            (!run->preempted && !is_emptied(summary_of_worker(snapshot, run->worker))));
}

/* A summary does not say how many GPUs are claimed. */
bool has_room(const Fs__WorkerSummary *worker, const struct need *need, bool unclaimed)
{
    bool is_stock = g_str_has_prefix(worker->description->id, STOCK_ID_PREFIX);
    const Fs__Allocation *claimed = unclaimed ? worker->claimed : PB(Allocation);
    return worker->state == FS__WORKER_STATE__WORKER_ALIVE && !worker->drained &&
           !worker->description->launches_nothing &&
           (need->is_spark ? has_our_spark(worker->description) : !is_stock) &&
           worker->free->cores - claimed->cores >= need->cores &&
           worker->free->memory_mb - claimed->memory_mb >= need->memory_mb &&
           (claimed->cores > 0 ? 0 : count_gpus(worker->free)) >= need->gpus;
}

static bool must_wait(const Fs__MasterStateResponse *snapshot, const struct entry *entry,
                      struct need need, GError **error)
{
    if (cap_may_forbid(snapshot, entry, &need))
        return true;
    for (size_t i = 0; i < snapshot->n_workers; i++) {
        if (has_room(snapshot->workers[i], &need, true))
            return fail_with(error, "%s waits, and %s has room", entry->id,
                             snapshot->workers[i]->description->id);
    }
    return nothing_gives_way(snapshot, entry, &need, error);
}

static bool app_is_served(const struct world *world, const Fs__MasterStateResponse *snapshot,
                          const Fs__AppSummary *app, uint32_t profile_id, GError **error)
{
    const struct entry *entry = ledger_entry(world, app->id);
    const struct submission *submission = entry->submission;
    const Fs__Profile *profile = submission->profiles[profile_id];
    struct need need = {
        .cores = MAX(profile->cores, 1),
        .memory_mb = profile->memory_mb,
        .gpus = profile->n_resources ? profile->resources[0]->amount : 0,
        .is_spark = submission->client->class->is_spark,
    };
    int64_t executors = profile_id == 0 ? entry->completed : 0;
    FOR_EACH_VALUE (struct run, run, entry->runs)
        executors += serves_demand(snapshot, run) && run->process->profile_id == profile_id;
    int64_t max_cores = submission->app->max_cores ? submission->app->max_cores
                                                   : world->scenario.master_settings->default_cores;
    return executors >= entry->stored_targets.of[profile_id] ||
           app->cores + need.cores > max_cores || must_wait(snapshot, entry, need, error);
}

static bool drivers_are_served(const struct world *world, const Fs__MasterStateResponse *snapshot,
                               GError **error)
{
    int64_t places = world->scenario.master_settings->max_drivers;
    for (size_t i = 0; i < snapshot->n_active_drivers; i++)
        places -= *snapshot->active_drivers[i]->worker_id != '\0';
    for (size_t i = 0; places > 0 && i < snapshot->n_active_drivers; i++) {
        const Fs__DriverSummary *driver = snapshot->active_drivers[i];
        const Fs__DriverDescription *asked = ledger_entry(world, driver->id)->submission->driver;
        struct need need = {asked->cores, asked->memory_mb,
                            asked->n_resources ? asked->resources[0]->amount : 0,
                            *asked->command->main_class != '\0'};
        if (!*driver->worker_id &&
            !must_wait(snapshot, ledger_entry(world, driver->id), need, error))
            return false;
    }
    return true;
}

bool all_that_fits_runs(const struct world *world, const Fs__MasterStateResponse *snapshot,
                        GError **error)
{
    for (size_t i = 0; i < snapshot->n_active_apps; i++) {
        for (uint32_t profile_id = 0; profile_id < PROFILES; profile_id++) {
            if (!app_is_served(world, snapshot, snapshot->active_apps[i], profile_id, error))
                return false;
        }
    }
    return drivers_are_served(world, snapshot, error);
}
