#include "cluster/state/clock.h"

void clock_init(struct clock *clock, int64_t tick_ms)
{
    *clock = (struct clock){.tick_ms = MAX(tick_ms, 1)};
    agenda_init(&clock->agenda);
}

void clock_clear(struct clock *clock)
{
    agenda_clear(&clock->agenda);
}

void clock_advance(struct clock *clock, int64_t passed_ms)
{
    int64_t counted_ms = MIN(passed_ms, 2 * clock->tick_ms - clock->since_tick_ms);
    clock->now_ms += counted_ms;
    clock->since_tick_ms += counted_ms;
}

void clock_on_tick(struct clock *clock)
{
    clock->since_tick_ms = 0;
}

int64_t clock_wait_ms(const struct clock *clock)
{
    int64_t until_timer_ms = agenda_deadline_ms(&clock->agenda) - clock->now_ms;
    return MAX(MIN(clock->tick_ms - clock->since_tick_ms, until_timer_ms), 0);
}

void clock_after(struct clock *clock, int64_t delay_ms, struct timer *timer, void (*fire)(void *),
                 void *owner)
{
    timer_set(timer, &clock->agenda, clock->now_ms + delay_ms, fire, owner);
}
