/* disruption.h - faults that keep machines from hearing each other for a while. They stay on record
 * when they are over, because only they can excuse a leader for giving up on a live peer. */
#pragma once

#include "world/node.h"

enum disruption_kind {
    DISRUPTION_CUT,
    DISRUPTION_ONE_WAY, /* a cut that drops only what the first side sends */
    DISRUPTION_REJECT,  /* a cut whose firewall refuses dials, as if nothing listened */
    DISRUPTION_SLOW,
    DISRUPTION_PAUSE,    /* of the processes on one side */
    DISRUPTION_ONE_LINK, /* a broken or held link: network.c does it, and this only records it */
};

void disruption_begin(struct world *world, enum disruption_kind kind, machine_set side,
                      machine_set other_side, int64_t duration_ms);
void disruptions_end(struct world *world);

/* How long it is until the last disruption ends by itself. */
int64_t disruptions_left_ms(const struct world *world);

/* The longest stretch of the given time in which @peer may have been unable to reach @leader,
 * counting what TCP takes to recover. */
int64_t longest_disruption_ms(const struct machine *peer, const struct machine *leader,
                              int64_t from_ms, int64_t until_ms);

/* Whether a firewall has refused dials between the two at some point of the given time. */
bool firewall_has_refused(const struct machine *peer, const struct machine *leader, int64_t from_ms,
                          int64_t until_ms);
