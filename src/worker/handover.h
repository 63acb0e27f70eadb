/* handover.h - passes a worker's state to the next worker process, by way of a keeper (see
 * runner/keeper.h), so that its executors and drivers outlive a restart.
 *
 * The next worker gets the whole of a state that was saved, or nothing. With nothing it starts as a
 * new worker, so a leader never takes a process that was forgotten for one that never started. */
#pragma once

#include "loop/loop.h"
#include "worker/adoption.h"

struct handover;

/* Returns the worker's state, and appends the descriptors that it refers to. */
typedef Fs__Handover *handover_state_fn(void *context, GArray *descriptors);

/* @settings must outlive the result. */
struct handover *handover_new(struct loop *loop, const struct settings *settings,
                              handover_state_fn *state, void *context);

/* The keeper stays, unless handover_end() was called. */
void handover_free(struct handover *handover);

/* Uses the keeper that made @offer, instead of starting one. Its orphan timeout keeps running until
 * our first handover_save(). */
void handover_take_keeper(struct handover *handover, struct offer *offer);

/* Sends the state to the keeper, which it starts if need be. If the keeper is lost, a new one gets
 * the state shortly after. With an orphan timeout of 0, this is the same as handover_end(). */
void handover_save(struct handover *handover);

/* Ends the keeper for good, so that our processes end with us. */
void handover_end(struct handover *handover);

/* Whether our processes would run on if we exited now. */
bool handover_has_keeper(const struct handover *handover);
