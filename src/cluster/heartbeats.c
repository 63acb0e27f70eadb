#include "cluster/heartbeats.h"

#include "cluster/requests/worker_reports.h"

static struct worker *worker_of(const struct heartbeat_link *record)
{
    const struct cluster *cluster = *record->all->cluster;
    return cluster ? worker_on_link(cluster, record->link) : NULL;
}

static void on_overdue(void *owner)
{
    struct heartbeat_link *record = owner;
    record->all->workers_heard--;
    struct worker *worker = worker_of(record);
    if (worker)
        worker_on_silent(worker);
}

void heartbeats_on_message(struct heartbeats *all, struct heartbeat_link *record, link_id link,
                           const Fs__Message *message)
{
    if (message->body_case == FS__MESSAGE__BODY_HEARTBEAT)
        record->interval_ms = message->heartbeat->interval_ms;
    record->all = all;
    record->link = link;
    heartbeats_on_closed(record);
    if (record->interval_ms == 0)
        return;
    all->workers_heard++;
    timeout_clock_after(all->clock, record->interval_ms * 5 / 2, &record->overdue, on_overdue,
                        record);
}

void heartbeats_on_closed(struct heartbeat_link *record)
{
    if (timer_is_set(&record->overdue))
        record->all->workers_heard--;
    timer_cancel(&record->overdue);
}

static unsigned count_unknown_workers(const struct cluster *cluster)
{
    unsigned count = 0;
    FOR_EACH (struct worker, worker, &cluster->workers)
        count += worker_state(worker) == FS__WORKER_STATE__WORKER_UNKNOWN;
    return count;
}

/* The standby must hear over twice as many as we do, so whoever hears most never hands over. */
void hand_over_if_cut_off(struct heartbeats *all, unsigned workers_heard, int64_t for_ms)
{
    struct cluster *cluster = *all->cluster;
    int64_t now_ms = all->clock->now_ms;
    if (!cluster || workers_heard <= 2 * (uint64_t)all->workers_heard)
        return;
    if (all->outdone_since_ms == 0 || now_ms - all->outdone_ms >= for_ms)
        all->outdone_since_ms = now_ms;
    all->outdone_ms = now_ms;
    if (now_ms - all->outdone_since_ms < for_ms)
        return;
    all->outdone_since_ms = 0;

    /* Workers that we have refused, or that do not know of us, are no reason to step down. */
    if (count_unknown_workers(cluster) <= all->workers_heard)
        return;
    g_warning("stepping down: we hear %u workers, and a standby hears %u", all->workers_heard,
              workers_heard);
    store_request_add(&cluster->effects->store, (struct store_request){.kind = STORE_STEP_DOWN});
}
