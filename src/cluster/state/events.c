#include "cluster/state/events.h"

#include "cluster/state/abridge.h"

enum {
    EVENTS_KEPT = 1000
};

static const char *const kind_names[] = {
    [EVENT_LEADER_ELECTED] = "leader.elected",
    [EVENT_LEADER_ALIVE] = "leader.alive",
    [EVENT_WORKER_REGISTERED] = "worker.registered",
    [EVENT_WORKER_AWAY] = "worker.away",
    [EVENT_WORKER_BACK] = "worker.back",
    [EVENT_WORKER_STOPPING] = "worker.stopping",
    [EVENT_WORKER_DECOMMISSIONED] = "worker.decommissioned",
    [EVENT_WORKER_DRAINED] = "worker.drained",
    [EVENT_WORKER_UNDRAINED] = "worker.undrained",
    [EVENT_WORKER_UNHEALTHY] = "worker.unhealthy",
    [EVENT_WORKER_HEALTHY] = "worker.healthy",
    [EVENT_WORKER_LOST] = "worker.lost",
    [EVENT_APP_REGISTERED] = "app.registered",
    [EVENT_APP_AWAY] = "app.away",
    [EVENT_APP_BACK] = "app.back",
    [EVENT_APP_ENDED] = "app.ended",
    [EVENT_EXECUTOR_LAUNCHED] = "executor.launched",
    [EVENT_EXECUTOR_PREEMPTED] = "executor.preempted",
    [EVENT_EXECUTOR_ENDED] = "executor.ended",
    [EVENT_DRIVER_SUBMITTED] = "driver.submitted",
    [EVENT_DRIVER_LAUNCHED] = "driver.launched",
    [EVENT_DRIVER_AWAY] = "driver.away",
    [EVENT_DRIVER_REQUEUED] = "driver.requeued",
    [EVENT_DRIVER_ENDED] = "driver.ended",
    [EVENT_QUEUES_CHANGED] = "queues.changed",
    [EVENT_JOB_MOVED] = "job.moved",
};

static void event_free(void *data)
{
    Fs__Event *event = data;
    g_free(event->subject);
    g_free(event->text);
    g_free(event);
}

void events_free(struct events *events)
{
    timer_cancel(&events->count_warnings);
    g_queue_clear_full(&events->kept, event_free);
    g_free(events);
}

void log_event(struct cluster *cluster, enum event_kind kind, const char *subject,
               const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    GQueue *events = &cluster->events->kept;
    Fs__Event *event = PB(Event, .sequence = ++cluster->events->last, .at_ms = cluster->now.wall_ms,
                          .kind = (char *)kind_names[kind], .subject = g_strdup(subject),
                          .text = text_abridge(text));
    g_log(NULL, kind == EVENT_WORKER_LOST ? G_LOG_LEVEL_WARNING : G_LOG_LEVEL_INFO, "%s",
          event->text);
    g_queue_push_tail(events, g_memdup2(event, sizeof *event));
    if (events->length > EVENTS_KEPT)
        event_free(g_queue_pop_head(events));
}

static void log_suppressed(void *throttle)
{
    unsigned count = throttle_take_suppressed(throttle);
    if (count > 0)
        g_warning("%u more warnings about peers and their requests were not logged", count);
}

void log_peer_warning(struct cluster *cluster, const char *format, ...)
{
    struct events *events = cluster->events;
    if (!throttle_allows(&events->warnings, cluster->clock.now_ms)) {
        cluster_after(cluster, events->warnings.until_ms - cluster->clock.now_ms,
                      &events->count_warnings, log_suppressed, &events->warnings);
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    g_logv(NULL, G_LOG_LEVEL_WARNING, format, arguments);
    va_end(arguments);
}

char *executor_name(const Fs__ProcessId *id)
{
    return g_strdup_printf("%s/%u", id->owner, id->number);
}
