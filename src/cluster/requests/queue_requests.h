/* queue_requests.h - an operator's orders about queues. orders.c carries each out only once. */
#pragma once

#include "cluster/state/cluster.h"

bool apply_queues(struct cluster *cluster, const Fs__RequestApplyQueues *order, GError **error);
bool move(struct cluster *cluster, const Fs__RequestMove *order, GError **error);
