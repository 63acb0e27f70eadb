#include "cluster/requests/event_requests.h"

#include "cluster/requests/handlers.h"
#include "cluster/state/events.h"

static void reply_events(const struct request *request, uint64_t after)
{
    struct cluster *cluster = request->cluster;
    g_autoptr(GPtrArray) events = g_ptr_array_new();
    FOR_EACH (Fs__Event, event, &cluster->events->kept) {
        if (event->sequence > after)
            g_ptr_array_add(events, event);
    }
    (events->len > 0 ? reply_after_commit : reply_at_once)(
        request, PB(EventsResponse, .epoch = &cluster->epoch, PB_ARRAY(events, events)));
}

static gboolean reply_to_waiting(void *link G_GNUC_UNUSED, void *request, void *events)
{
    reply_events(request, ((struct events *)events)->published);
    return TRUE;
}

void publish_events(struct cluster *cluster)
{
    struct events *events = cluster->events;
    if (events->published < events->last)
        g_hash_table_foreach_remove(cluster->event_requests, reply_to_waiting, events);
    events->published = events->last;
}

void on_request_events(const struct request *request, const Fs__RequestEvents *message)
{
    struct cluster *cluster = request->cluster;
    uint64_t after = pb_equal(message->epoch, &cluster->epoch) ? message->after : 0;
    if (after < cluster->events->last || !message->wait) {
        reply_events(request, after);
        return;
    }
    struct request *waiting = g_memdup2(request, sizeof *request);
    g_hash_table_replace(cluster->event_requests, &waiting->link, waiting);
}
