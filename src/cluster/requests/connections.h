/* connections.h - a link opens or closes: onDisconnected() in Spark's Master.
 *
 * Unlike Spark, we do not take a closed link as the end of a worker or an app. See state/peer.h. */
#pragma once

#include "cluster/state/cluster.h"

void on_connected(struct cluster *cluster, link_id link);
void on_disconnected(struct cluster *cluster, const struct link_event *event);

/* Returns false if @link is not a probe, so that @hello is the greeting of a native peer. */
bool on_probe_answered(struct cluster *cluster, link_id link, const Fs__Hello *hello);
