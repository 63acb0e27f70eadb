/* event_requests.h - RequestEvents, which can wait for the next event. Whoever asks hears of an
 * event only when the change that it describes is stored. */
#pragma once

#include "cluster/state/cluster.h"

/* Replies to the waiting requests, if there has been an event since the last call. */
void publish_events(struct cluster *cluster);
