/* connections.h - a link opens or closes: onDisconnected() in Spark's Master.
 *
 * Unlike Spark, we do not take a closed link as the end of a worker or an app. See state/peer.h. */
#pragma once

#include "cluster/state/cluster.h"

void on_connected(struct cluster *cluster, link_id link);

/* @refused: it was a dial, and the host says that nothing listens there. */
void on_disconnected(struct cluster *cluster, link_id link, bool refused);
