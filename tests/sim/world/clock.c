#include "world/clock.h"

#include "base/collections.h"

#define PARKED (NEVER - 1)

void clock_init(struct clock *clock, struct rng *rng)
{
    *clock = (struct clock){.heap = g_ptr_array_new(), .rng = rng};
}

void clock_clear(struct clock *clock)
{
    g_ptr_array_unref(clock->heap);
}

static bool is_sooner(const struct alarm *a, const struct alarm *b)
{
    return a->due_ms != b->due_ms ? a->due_ms < b->due_ms : a->rank < b->rank;
}

static void put(GPtrArray *heap, unsigned index, struct alarm *alarm)
{
    heap->pdata[index] = alarm;
    alarm->slot = index + 1;
}

/* Moves @alarm up or down the heap to its place, starting from the empty slot at @index. */
static void sift(GPtrArray *heap, unsigned index, struct alarm *alarm)
{
    for (; index > 0 && is_sooner(alarm, heap->pdata[(index - 1) / 2]); index = (index - 1) / 2)
        put(heap, index, heap->pdata[(index - 1) / 2]);
    for (unsigned child; (child = 2 * index + 1) < heap->len; index = child) {
        if (child + 1 < heap->len && is_sooner(heap->pdata[child + 1], heap->pdata[child]))
            child++;
        if (!is_sooner(heap->pdata[child], alarm))
            break;
        put(heap, index, heap->pdata[child]);
    }
    put(heap, index, alarm);
}

void alarm_cancel(struct alarm *alarm)
{
    if (!alarm_is_set(alarm))
        return;
    GPtrArray *heap = alarm->clock->heap;
    struct alarm *last = g_ptr_array_steal_index_fast(heap, heap->len - 1);
    if (last != alarm)
        sift(heap, alarm->slot - 1, last);
    alarm->slot = 0;
}

static void place(struct alarm *alarm, int64_t due_ms, uint64_t rank)
{
    GPtrArray *heap = alarm->clock->heap;
    if (!alarm_is_set(alarm)) {
        g_ptr_array_add(heap, alarm);
        alarm->slot = heap->len;
    }
    alarm->due_ms = due_ms;
    alarm->rank = rank;
    sift(heap, alarm->slot - 1, alarm);
}

void alarm_set_at(struct alarm *alarm, int64_t due_ms)
{
    struct clock *clock = alarm->clock;
    if (due_ms == NEVER) {
        alarm_cancel(alarm);
        return;
    }
    if (alarm_is_set(alarm) && (alarm->queued ? due_ms <= clock->now_ms : due_ms == alarm->due_ms))
        return;
    alarm->queued = false;
    place(alarm, MAX(due_ms, clock->now_ms), rng_next(clock->rng));
}

void alarm_queue(struct alarm *alarm, int64_t free_ms)
{
    place(alarm, free_ms, alarm->queued ? alarm->rank : ++alarm->clock->last_queued);
    alarm->queued = true;
}

void alarm_set_in(struct alarm *alarm, int64_t delay_ms)
{
    alarm_set_at(alarm, alarm->clock->now_ms + delay_ms);
}

void alarm_park(struct alarm *alarm)
{
    alarm_set_at(alarm, PARKED);
}

void clock_retry_parked(struct clock *clock)
{
    g_autoptr(GPtrArray) parked = g_ptr_array_new();
    FOR_EACH_VALUE (struct alarm, alarm, clock->heap) {
        if (alarm->due_ms == PARKED)
            g_ptr_array_add(parked, alarm);
    }
    FOR_EACH_VALUE (struct alarm, alarm, parked)
        alarm_set_in(alarm, 0);
}

struct alarm *clock_advance(struct clock *clock, int64_t until_ms)
{
    struct alarm *next = clock->heap->len > 0 ? clock->heap->pdata[0] : NULL;
    if (!next || next->due_ms > until_ms) {
        clock->now_ms = until_ms;
        return NULL;
    }
    clock->now_ms = next->due_ms;
    alarm_cancel(next);
    return next;
}
