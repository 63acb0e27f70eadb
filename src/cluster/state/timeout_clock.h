/* timeout_clock.h - a clock for timeouts, which counts only the time in which we were listening.
 *
 * The daemon's timer fires at most once in a round of its loop, and each round reads the sockets.
 * So this clock runs for at most two ticks after each call of that timer, and then waits for the
 * next, however long the process is paused or busy. */
#pragma once

#include "base/agenda.h"

struct timeout_clock {
    int64_t now_ms;
    int64_t tick_ms;
    int64_t since_tick_ms; /* how far it has run since the daemon's timer last fired */
    struct agenda agenda;
};

/* It starts at 0. */
void timeout_clock_init(struct timeout_clock *clock, int64_t tick_ms);
void timeout_clock_clear(struct timeout_clock *clock);

void timeout_clock_set_tick(struct timeout_clock *clock, int64_t tick_ms);

/* @passed_ms is the steady time since the last call. */
void timeout_clock_advance(struct timeout_clock *clock, int64_t passed_ms);

/* To be called after timeout_clock_advance() in each step that the daemon's timer has caused. */
void timeout_clock_on_tick(struct timeout_clock *clock);

/* The steady time until the next tick or the next timer, whichever comes first. */
int64_t timeout_clock_wait_ms(const struct timeout_clock *clock);

void timeout_clock_after(struct timeout_clock *clock, int64_t delay_ms, struct timer *timer,
                         void (*fire)(void *), void *owner);
