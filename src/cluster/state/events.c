#include "cluster/state/events.h"

#include "cluster/persistence/validate.h"
#include "cluster/state/cluster.h"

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
    [EVENT_WORKER_LOST] = "worker.lost",
    [EVENT_APP_REGISTERED] = "app.registered",
    [EVENT_APP_AWAY] = "app.away",
    [EVENT_APP_BACK] = "app.back",
    [EVENT_APP_ENDED] = "app.ended",
    [EVENT_EXECUTOR_LAUNCHED] = "executor.launched",
    [EVENT_EXECUTOR_ENDED] = "executor.ended",
    [EVENT_DRIVER_SUBMITTED] = "driver.submitted",
    [EVENT_DRIVER_LAUNCHED] = "driver.launched",
    [EVENT_DRIVER_REQUEUED] = "driver.requeued",
    [EVENT_DRIVER_ENDED] = "driver.ended",
};

static void event_free(void *data)
{
    Fs__Event *event = data;
    g_free(event->subject);
    g_free(event->text);
    g_free(event);
}

void events_init(struct events *events)
{
    *events = (struct events){
        .followers = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
    };
}

void events_clear(struct events *events)
{
    g_hash_table_unref(events->followers);
    g_queue_clear_full(&events->events, event_free);
}

void log_event(struct cluster *cluster, enum event_kind kind, const char *subject,
               const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    GQueue *events = &cluster->events.events;
    Fs__Event *event = PB(Event, .sequence = ++cluster->events.last, .at_ms = cluster->now.wall_ms,
                          .kind = (char *)kind_names[kind], .subject = g_strdup(subject),
                          .text = text_abridge(text));
    g_log(NULL, kind == EVENT_WORKER_LOST ? G_LOG_LEVEL_WARNING : G_LOG_LEVEL_INFO, "%s",
          event->text);
    g_queue_push_tail(events, g_memdup2(event, sizeof *event));
    if (events->length > EVENTS_KEPT)
        event_free(g_queue_pop_head(events));
}

static void send_events(const struct request *request, uint64_t after)
{
    struct cluster *cluster = request->cluster;
    g_autoptr(GPtrArray) events = g_ptr_array_new();
    FOR_EACH (Fs__Event, event, &cluster->events.events) {
        if (event->sequence > after)
            g_ptr_array_add(events, event);
    }
    (events->len > 0 ? reply_after_commit : reply_at_once)(
        request, PB(EventsResponse, .epoch = &cluster->epoch, PB_ARRAY(events, events)));
}

static gboolean serve_follower(void *link G_GNUC_UNUSED, void *request, void *events)
{
    send_events(request, ((struct events *)events)->published);
    return TRUE;
}

void events_publish(struct cluster *cluster)
{
    struct events *events = &cluster->events;
    if (events->published < events->last)
        g_hash_table_foreach_remove(events->followers, serve_follower, events);
    events->published = events->last;
}

void on_request_events(const struct request *request, const Fs__RequestEvents *message)
{
    struct cluster *cluster = request->cluster;
    uint64_t after = pb_equal(message->epoch, &cluster->epoch) ? message->after : 0;
    if (after < cluster->events.last || !message->wait) {
        send_events(request, after);
        return;
    }
    struct request *waiting = g_memdup2(request, sizeof *request);
    g_hash_table_replace(cluster->events.followers, &waiting->link, waiting);
}

void events_on_closed(struct cluster *cluster, link_id link)
{
    g_hash_table_remove(cluster->events.followers, &link);
}
