#include "cluster/requests/adoption.h"

#include "cluster/persistence/validate.h"
#include "cluster/state/driver.h"
#include "cluster/state/executor.h"

/* A stock worker lists only a driver's id and its addresses of resources. */
static void adopt_driver(struct worker *worker, const Fs__Process *process)
{
    struct driver *driver = driver_find(worker->peer.cluster, process->id->owner);
    if (!driver || (driver->booking && driver->booking->worker != worker))
        return;
    if (driver->booking)
        booking_free(driver_release_booking(driver));
    Fs__Allocation allocation = *process->allocation;
    allocation.cores = driver->record->description->cores;
    allocation.memory_mb = driver->record->description->memory_mb;
    Fs__ProcessId id = *process->id;
    driver->placements = MAX(driver->placements, 1);
    id.number = driver->placements - 1;
    driver_set_booking(driver,
                       booking_new(worker, PB(Process, .id = &id, .allocation = &allocation)));
    driver_mark_dirty(driver);
}

/* Adds the resource profile of @executor to @app, as far as its allocation shows it. */
static void infer_profile(struct app *app, const Fs__Process *executor)
{
    const Fs__Allocation *held = executor->allocation;
    g_autoptr(GPtrArray) amounts = g_ptr_array_new_with_free_func(pb_free);
    for (size_t i = 0; i < held->n_resources; i++) {
        const Fs__ResourceAddresses *resource = held->resources[i];
        g_ptr_array_add(amounts, pb_copy(PB(ResourceAmount, .name = resource->name,
                                            .amount = (int32_t)resource->n_addresses)));
    }
    const Fs__Profile *profile = PB(Profile, .id = executor->profile_id, .cores = held->cores,
                                    .memory_mb = held->memory_mb, PB_ARRAY(resources, amounts));
    if (validate_profile(profile, app->demands->len + 1, NULL))
        app_set_target(app, profile);
}

static void adopt_executor(struct worker *worker, const Fs__Process *process)
{
    struct app *app = app_find(worker->peer.cluster, process->id->owner);
    if (!app || booking_find(worker, process->id))
        return;
    if (!app_demand(app, process->profile_id))
        infer_profile(app, process);
    struct demand *demand = app_demand(app, process->profile_id);
    if (!demand)
        return;

    /* A worker of Spark 3.3 does not list an executor's memory. */
    Fs__Allocation allocation = *process->allocation;
    if (allocation.memory_mb == 0)
        allocation.memory_mb = demand_executor_request(demand).slot.memory_mb;
    Fs__Process whole = *process;
    whole.allocation = &allocation;
    executor_restore(booking_new(worker, &whole));

    /* An app repeats its target only when that changes. Until then it keeps what it has. */
    demand->profile->target = (int32_t)MAX(demand->profile->target, demand->executors);
    app_update_waiting(app);
    app_mark_dirty(app);
}

void adopt_processes(struct worker *worker, Fs__Process *const *processes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (processes[i]->id->driver)
            adopt_driver(worker, processes[i]);
        else
            adopt_executor(worker, processes[i]);
    }
    worker_set_processes_unknown(worker, false);
    worker->has_adopted = true;
    worker_mark_dirty(worker);
}
