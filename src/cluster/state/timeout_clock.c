#include "cluster/state/timeout_clock.h"

void timeout_clock_init(struct timeout_clock *clock, int64_t tick_ms)
{
    *clock = (struct timeout_clock){.tick_ms = MAX(tick_ms, 1)};
    agenda_init(&clock->agenda);
}

void timeout_clock_clear(struct timeout_clock *clock)
{
    agenda_clear(&clock->agenda);
}

void timeout_clock_set_tick(struct timeout_clock *clock, int64_t tick_ms)
{
    clock->tick_ms = MAX(tick_ms, 1);
    clock->since_tick_ms = MIN(clock->since_tick_ms, 2 * clock->tick_ms);
}

void timeout_clock_advance(struct timeout_clock *clock, int64_t passed_ms)
{
    int64_t counted_ms = MIN(passed_ms, 2 * clock->tick_ms - clock->since_tick_ms);
    clock->now_ms += counted_ms;
    clock->since_tick_ms += counted_ms;
}

void timeout_clock_on_tick(struct timeout_clock *clock)
{
    clock->since_tick_ms = 0;
}

int64_t timeout_clock_wait_ms(const struct timeout_clock *clock)
{
    int64_t until_timer_ms = agenda_deadline_ms(&clock->agenda) - clock->now_ms;
    return MAX(MIN(clock->tick_ms - clock->since_tick_ms, until_timer_ms), 0);
}

void timeout_clock_after(struct timeout_clock *clock, int64_t delay_ms, struct timer *timer,
                         void (*fire)(void *), void *owner)
{
    timer_set(timer, &clock->agenda, clock->now_ms + delay_ms, fire, owner);
}
