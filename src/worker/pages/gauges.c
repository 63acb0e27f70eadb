#include "worker/pages/gauges.h"

#include "base/units.h"
#include "web/metrics.h"

#define NAME(rest) "firesteel_worker_" rest

static void add_state(GString *page, const struct worker_view *view)
{
    metrics_declare(page, NAME("info"), "gauge", "The worker's id and version.");
    metrics_sample(page, NAME("info"), LABELS("id", view->self->id, "version", FIRESTEEL_VERSION),
                   1);
    metrics_gauge(page, NAME("registered"), "Whether it is registered with a leader.",
                  view->agent.leader != NULL);
    metrics_gauge(page, NAME("decommissioned"), "Whether it has been decommissioned.",
                  view->agent.decommissioned);
    if (view->settings->shuffle_enabled)
        metrics_gauge(page, NAME("shuffle_service_up"), "Whether its shuffle service listens.",
                      view->shuffle_service_up);
}

void worker_metrics_add_free_space(GString *page, int64_t bytes)
{
    metrics_gauge(page, NAME("disk_free_bytes"), "Room left on the disk of its work folder.",
                  (double)bytes);
}

static void add_resources(GString *page, const char *name, const char *help,
                          const Fs__Allocation *allocation)
{
    metrics_declare(page, name, "gauge", help);
    for (size_t i = 0; i < allocation->n_resources; i++)
        metrics_sample(page, name, LABELS("resource", allocation->resources[i]->name),
                       (double)allocation->resources[i]->n_addresses);
}

static void add_capacity(GString *page, const struct worker_view *view)
{
    const Fs__Allocation *capacity = view->self->capacity;
    g_autoptr(Fs__Allocation) used = roster_usage(view->agent.roster, capacity);
    metrics_gauge(page, NAME("cores"), "Cores that it offers.", capacity->cores);
    metrics_gauge(page, NAME("cores_used"), "Cores that its processes were given.", used->cores);
    metrics_gauge(page, NAME("memory_bytes"), "Memory that it offers.",
                  (double)capacity->memory_mb * MIB);
    metrics_gauge(page, NAME("memory_used_bytes"), "Memory that its processes were given.",
                  (double)used->memory_mb * MIB);
    add_resources(page, NAME("resources"), "GPUs and the like that it offers.", capacity);
    add_resources(page, NAME("resources_used"), "Those that its processes were given.", used);
}

static void add_ends(GString *page, const char *kind, const struct roster_section *section)
{
    for (int state = 0; state < PROCESS_STATES; state++) {
        if (process_has_ended(PB(ProcessStatus, .state = state)))
            metrics_sample(page, NAME("process_ends_total"),
                           LABELS("kind", kind, "state", PB_STATE_NAME(process_state, state)),
                           (double)section->end_counts[state]);
    }
}

GString *worker_metrics(const struct worker_view *view)
{
    const struct roster *roster = view->agent.roster;
    GString *page = g_string_new(NULL);
    add_state(page, view);
    add_capacity(page, view);
    metrics_gauge(page, NAME("executors"), "Executors that it runs.",
                  roster->executors.live.length);
    metrics_gauge(page, NAME("drivers"), "Drivers that it runs.", roster->drivers.live.length);
    metrics_declare(page, NAME("process_ends_total"), "counter",
                    "Executors and drivers that have ended. FAILED ones could not be started.");
    add_ends(page, "executor", &roster->executors);
    add_ends(page, "driver", &roster->drivers);
    return page;
}

json_t *worker_spark_gauges(const struct worker_view *view)
{
    const Fs__Allocation *capacity = view->self->capacity;
    g_autoptr(Fs__Allocation) used = roster_usage(view->agent.roster, capacity);
    return json_pack("{si si si si si}", "worker.coresFree", capacity->cores - used->cores,
                     "worker.coresUsed", used->cores, "worker.executors",
                     (int)view->agent.roster->executors.live.length, "worker.memFree_MB",
                     capacity->memory_mb - used->memory_mb, "worker.memUsed_MB", used->memory_mb);
}
