#include "cluster/state/events.h"

#include "base/address.h"
#include "base/units.h"
#include "cluster/state/abridge.h"
#include "cluster/state/commit.h"
#include "proto/orders.h"

enum {
    MAX_USER_LENGTH = 64,
    PAGES = GROUP_COUNT * PAGES_PER_RING,
};

static const struct {
    const char *name;
    enum event_group group; /* unless it was ordered */
    bool can_be_ordered;
} kinds[] = {
    [EVENT_LEADER_ELECTED] = {"leader.elected", GROUP_LEADERS, false},
    [EVENT_LEADER_ALIVE] = {"leader.alive", GROUP_LEADERS, false},
    [EVENT_LEADER_STEPPING_DOWN] = {"leader.stepping_down", GROUP_LEADERS, true},
    [EVENT_LEADER_STOPPING] = {"leader.stopping", GROUP_LEADERS, false},
    [EVENT_WORKER_REGISTERED] = {"worker.registered", GROUP_WORKERS, false},
    [EVENT_WORKER_AWAY] = {"worker.away", GROUP_WORKERS, false},
    [EVENT_WORKER_BACK] = {"worker.back", GROUP_WORKERS, false},
    [EVENT_WORKER_STOPPING] = {"worker.stopping", GROUP_WORKERS, false},
    [EVENT_WORKER_DECOMMISSIONED] = {"worker.decommissioned", GROUP_WORKERS, true},
    [EVENT_WORKER_DRAINED] = {"worker.drained", GROUP_WORKERS, true},
    [EVENT_WORKER_UNDRAINED] = {"worker.undrained", GROUP_WORKERS, true},
    [EVENT_WORKER_UNHEALTHY] = {"worker.unhealthy", GROUP_WORKERS, false},
    [EVENT_WORKER_HEALTHY] = {"worker.healthy", GROUP_WORKERS, false},
    [EVENT_WORKER_LOST] = {"worker.lost", GROUP_WORKERS, false},
    [EVENT_APP_REGISTERED] = {"app.registered", GROUP_JOBS, false},
    [EVENT_APP_AWAY] = {"app.away", GROUP_JOBS, false},
    [EVENT_APP_BACK] = {"app.back", GROUP_JOBS, false},
    [EVENT_APP_ENDED] = {"app.ended", GROUP_JOBS, false},
    [EVENT_EXECUTOR_LAUNCHED] = {"executor.launched", GROUP_JOBS, false},
    [EVENT_EXECUTOR_PREEMPTED] = {"executor.preempted", GROUP_JOBS, false},
    [EVENT_EXECUTOR_ENDED] = {"executor.ended", GROUP_JOBS, false},
    [EVENT_DRIVER_SUBMITTED] = {"driver.submitted", GROUP_JOBS, false},
    [EVENT_DRIVER_LAUNCHED] = {"driver.launched", GROUP_JOBS, false},
    [EVENT_DRIVER_AWAY] = {"driver.away", GROUP_JOBS, false},
    [EVENT_DRIVER_RESTARTING] = {"driver.restarting", GROUP_JOBS, false},
    [EVENT_DRIVER_REQUEUED] = {"driver.requeued", GROUP_JOBS, false},
    [EVENT_DRIVER_ENDED] = {"driver.ended", GROUP_JOBS, false},
    [EVENT_QUEUES_CHANGED] = {"queues.changed", GROUP_LEADERS, true},
    [EVENT_JOB_MOVED] = {"job.moved", GROUP_JOBS, true},
    [EVENT_ORDER_KILL] = {"order.kill", GROUP_LEADERS, true},
    [EVENT_ORDER_KILL_ALL] = {"order.kill_all", GROUP_LEADERS, true},
    [EVENT_ORDER_CLEAR] = {"order.clear", GROUP_LEADERS, true},
};

struct events *events_new(void)
{
    struct events *events = g_new0(struct events, 1);
    for (enum event_group group = 0; group < GROUP_COUNT; group++)
        event_ring_init(&events->rings[group], group * PAGES_PER_RING);
    return events;
}

void events_free(struct events *events)
{
    timer_cancel(&events->count_warnings);
    for (enum event_group group = 0; group < GROUP_COUNT; group++)
        event_ring_clear(&events->rings[group]);
    g_free(events);
}

/* ---- Orders ---- */

struct sender {
    char *user;
    char *address;
    Fs__Way way;
    char *phrase; /* all three, in words */
    bool is_resumed;
};

static void sender_clear(void *data)
{
    struct sender *sender = data;
    g_free(sender->user);
    g_free(sender->address);
    g_free(sender->phrase);
}

void sender_unref(struct sender *sender)
{
    g_rc_box_release_full(sender, sender_clear);
}

void order_begin(struct cluster *cluster, const Fs__Message *order, const char *address)
{
    g_autoptr(Address) parsed = address ? address_parse(address, 1, NULL) : NULL;
    struct sender *sender = cluster->events->sender = g_rc_box_new0(struct sender);
    sender->user =
        g_utf8_substring(order->user, 0, MIN(g_utf8_strlen(order->user, -1), MAX_USER_LENGTH));
    sender->address = g_strdup(parsed ? parsed->host : "an unknown address");
    sender->way = order->way;
    sender->phrase = g_strdup_printf("%s at %s, via %s", *sender->user ? sender->user : "someone",
                                     sender->address, way_phrase(sender->way));
}

void order_end(struct cluster *cluster)
{
    g_clear_pointer(&cluster->events->sender, sender_unref);
}

struct sender *order_postpone(const struct cluster *cluster)
{
    return g_rc_box_acquire(cluster->events->sender);
}

void order_resume(struct cluster *cluster, struct sender *sender)
{
    sender->is_resumed = true;
    cluster->events->sender = g_rc_box_acquire(sender);
}

const char *ordered_by(const struct cluster *cluster)
{
    return cluster->events->sender ? cluster->events->sender->phrase : NULL;
}

/* ---- New events ---- */

static void name_sender(Fs__Event *event, const struct sender *sender)
{
    g_autofree char *text = event->text;
    event->text = g_strconcat(text, "; ordered by ", sender->phrase, NULL);
    event->user = g_strdup(sender->user);
    event->address = g_strdup(sender->address);
    event->way = sender->way;
}

static void keep(struct cluster *cluster, enum event_kind kind, const char *subject,
                 const char *text, const char *previous_leader)
{
    struct events *events = cluster->events;
    Fs__Event *event = PB(Event, .epoch = cluster->epoch.counter, .sequence = ++events->last,
                          .at_ms = cluster->now.wall_ms, .kind = g_strdup(kinds[kind].name),
                          .subject = g_strdup(subject), .text = text_abridge(text),
                          .previous_leader = g_strdup(previous_leader));
    enum event_group group = kinds[kind].group;
    if (kinds[kind].can_be_ordered && ordered_by(cluster)) {
        name_sender(event, events->sender);
        /* Few of the leaders' events are kept. An order for thousands of workers would push out
         * all the others, so only the events of its first step count as theirs. */
        if (!events->sender->is_resumed)
            group = GROUP_LEADERS;
    }
    g_log(NULL, kind == EVENT_WORKER_LOST ? G_LOG_LEVEL_WARNING : G_LOG_LEVEL_INFO, "%s",
          event->text);

    unsigned page = event_ring_add(&events->rings[group], cluster, g_memdup2(event, sizeof *event));
    if (group == GROUP_LEADERS && kind != EVENT_LEADER_ALIVE)
        mark_numbered_dirty(cluster, FOLDER_EVENTS, page);
    else
        mark_dirty_lazily(cluster, FOLDER_EVENTS, page);
}

void log_event(struct cluster *cluster, enum event_kind kind, const char *subject,
               const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    keep(cluster, kind, subject, text, NULL);
}

void log_election(struct cluster *cluster, const char *previous_leader, const char *text)
{
    keep(cluster, EVENT_LEADER_ELECTED, cluster->identity->url, text, previous_leader);
}

/* ---- Those that are kept ---- */

bool event_is(const Fs__Event *event, enum event_kind kind)
{
    return g_str_equal(event->kind, kinds[kind].name);
}

static int compare_entries(const void *a, const void *b)
{
    return event_compare(*(const Fs__Event *const *)a, *(const Fs__Event *const *)b);
}

GPtrArray *events_after(const struct cluster *cluster, uint64_t epoch, uint64_t sequence)
{
    GPtrArray *list = g_ptr_array_new();
    for (enum event_group group = 0; group < GROUP_COUNT; group++)
        event_ring_list(&cluster->events->rings[group],
                        PB(Event, .epoch = epoch, .sequence = sequence), list);
    g_ptr_array_sort(list, compare_entries);
    return list;
}

GBytes *events_pack(const struct cluster *cluster, unsigned number)
{
    const struct event_ring *ring = &cluster->events->rings[number / PAGES_PER_RING];
    const GPtrArray *events = ring->pages[number % PAGES_PER_RING].events;
    return events->len > 0 ? pb_pack(RECORD(EventsRecord, PB_ARRAY(events, events))) : NULL;
}

void events_restore(struct cluster *cluster, const char *id, Fs__EventsRecord *record)
{
    int64_t number;
    if (record->n_events == 0 || !parse_integer(id, 0, PAGES - 1, &number, NULL))
        return;
    /* The epochs start again in a store that has lost its count of them. */
    if (record->events[record->n_events - 1]->epoch >= cluster->epoch.counter)
        mark_numbered_dirty(cluster, FOLDER_EVENTS, number);
    else
        event_ring_restore(&cluster->events->rings[number / PAGES_PER_RING],
                           number % PAGES_PER_RING, record);
}

/* ---- The log ---- */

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
