/* handover.h - passes a worker's state to the next worker process, by way of a keeper (see
 * runner/keeper.h), so that its executors and drivers outlive a restart.
 *
 * The next worker gets the whole of a state that was saved, or nothing. With nothing it starts as a
 * new worker, so a leader never takes a process that was forgotten for one that never started. */
#pragma once

#include "loop/loop.h"
#include "proto/codec.h"
#include "settings/settings.h"

enum {
    HANDOVER_VERSION = 1
};

struct handover;

/* Returns the worker's state, and appends the descriptors that it refers to. */
typedef Fs__Handover *handover_state_fn(void *context, GArray *descriptors);

/* @settings must outlive the result. */
struct handover *handover_new(struct loop *loop, const struct settings *settings,
                              handover_state_fn *state, void *context);

/* The keeper stays, unless handover_end() was called. */
void handover_free(struct handover *handover);

/* Looks for what a stopped worker has left that had our work folder, host and port, and one of our
 * masters. Of several, it takes the one that is most like us. Returns its state and sets
 * @descriptors, or returns NULL. It blocks, so call it before the loop runs. */
Fs__Handover *handover_claim(struct handover *handover, const Fs__Allocation *capacity,
                             GArray **descriptors);

/* Sends the state to the keeper, which it starts if need be. If the keeper is lost, a new one gets
 * the state shortly after. With an orphan timeout of 0, this is the same as handover_end(). */
void handover_save(struct handover *handover);

/* Ends the keeper for good, so that our processes end with us. */
void handover_end(struct handover *handover);

/* Whether our processes would run on if we exited now. */
bool handover_has_keeper(const struct handover *handover);
