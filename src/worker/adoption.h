/* adoption.h - a worker that starts looks for the work that it left when it stopped. */
#pragma once

#include "proto/codec.h"
#include "settings/settings.h"

enum {
    HANDOVER_VERSION = 1,

    /* A parcel (see runner/keeper.h) begins with a file that holds a Handover, and the keeper's
     * listening socket. */
    HANDOVER_STATE_INDEX = 0,
    HANDOVER_LISTENER_INDEX = 1,
};

/* What a keeper has given us. No other worker can have it while we stay connected. */
struct offer {
    int connection;
    GArray *descriptors;
    Fs__Handover *state;
};

/* Considers the stopped workers that had our work folder, host and port, and one of our masters.
 * Returns what the one that is most like us has left, or NULL. It blocks, so call it before the
 * loop runs. */
struct offer *adoption_find(const struct settings *settings, const Fs__Allocation *capacity);

void offer_free(struct offer *offer);
typedef struct offer Offer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Offer, offer_free)
