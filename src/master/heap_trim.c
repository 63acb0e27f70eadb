#include "master/heap_trim.h"

#include <malloc.h>

enum {
    CHECK_MS = 100,
    /* This many steps within CHECK_MS count as a burst. */
    BURST_STEPS = 50,
};

static void on_check(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct heap_trim *heap_trim = data;
    bool busy = heap_trim->steps >= BURST_STEPS;
    if (heap_trim->was_busy && !busy)
        malloc_trim(0);
    heap_trim->was_busy = busy;
    heap_trim->steps = 0;
    if (busy)
        alarm_in(heap_trim->check, CHECK_MS);
}

void heap_trim_on_step(struct heap_trim *heap_trim)
{
    if (heap_trim->steps++ == 0)
        alarm_in(heap_trim->check, CHECK_MS);
}

void heap_trim_init(struct heap_trim *heap_trim, struct loop *loop)
{
    *heap_trim = (struct heap_trim){.check = evtimer_new(loop_base(loop), on_check, heap_trim)};
}

void heap_trim_clear(struct heap_trim *heap_trim)
{
    event_free(heap_trim->check);
}
