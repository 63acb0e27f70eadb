/* dispatch.h - hands each message that a leader serves to the module that it concerns. */
#pragma once

#include "cluster/state/cluster.h"

void dispatch(struct cluster *cluster, link_id link, const Fs__Message *message);
