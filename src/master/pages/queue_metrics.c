#include "master/pages/queue_metrics.h"

#include "base/units.h"
#include "web/metrics.h"

enum metric {
    USED_SHARE,
    FAIR_SHARE,
    CORES,
    MEMORY,
    RUNNING,
    WAITING_APPS,
    WAITING_DRIVERS,
    LONGEST_WAIT,
    STARTS,
    WAITED,
    PREEMPTIONS,
    METRICS
};

static const struct {
    const char *name;
    const char *help;
} metrics[METRICS] = {
    [USED_SHARE] = {"firesteel_queue_used_share",
                    "The largest part of the cluster that it has in any one resource."},
    [FAIR_SHARE] = {"firesteel_queue_fair_share", "The same for what would be fair."},
    [CORES] = {"firesteel_queue_cores_used", "The cores that it has."},
    [MEMORY] = {"firesteel_queue_memory_used_bytes", "The memory that it has."},
    [RUNNING] = {"firesteel_queue_running", "Its apps and drivers that run, as max.apps counts."},
    [WAITING_APPS] = {"firesteel_queue_apps_waiting", "Its apps that would take another executor."},
    [WAITING_DRIVERS] = {"firesteel_queue_drivers_waiting", "Its drivers that have no worker."},
    [LONGEST_WAIT] = {"firesteel_queue_longest_wait_seconds",
                      "The age of its oldest app or driver that has had no process yet."},
    [STARTS] = {"firesteel_queue_starts_total", "Apps and drivers that got their first process."},
    [WAITED] = {"firesteel_queue_waited_seconds_total", "How long all of those had waited."},
    [PREEMPTIONS] = {"firesteel_queue_preemptions_total", "Executors that were taken from it."},
};

static double amount_used(const Fs__QueueSummary *queue, const char *name)
{
    for (size_t i = 0; i < queue->n_used; i++) {
        if (g_str_equal(queue->used[i]->name, name))
            return queue->used[i]->value;
    }
    return 0;
}

static double value_of(const Fs__QueueSummary *queue, enum metric metric)
{
    const double values[METRICS] = {
        [USED_SHARE] = queue->used_share,
        [FAIR_SHARE] = queue->fair_share,
        [CORES] = amount_used(queue, "cores"),
        [MEMORY] = amount_used(queue, "memory") * MIB,
        [RUNNING] = queue->running,
        [WAITING_APPS] = queue->waiting_apps,
        [WAITING_DRIVERS] = queue->waiting_drivers,
        [LONGEST_WAIT] = (double)queue->longest_wait_ms / 1000,
        [STARTS] = (double)queue->starts,
        [WAITED] = (double)queue->waited_ms / 1000,
        [PREEMPTIONS] = (double)queue->preemptions,
    };
    return values[metric];
}

bool write_queue_metric(GString *page, const Fs__QueuesResponse *queues, size_t index)
{
    const char *name = metrics[index].name;
    metrics_declare(page, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge",
                    metrics[index].help);
    for (size_t i = 0; i < queues->n_queues; i++) {
        const Fs__QueueSummary *queue = queues->queues[i];
        metrics_sample(page, name, LABELS("queue", queue->settings->name), value_of(queue, index));
    }
    return index + 1 < METRICS;
}
