/* master_host.h - a simulated master process. It runs the real master and the real ZooKeeper
 * engine through the daemon's own glue, on simulated time, links and ZooKeeper. */
#pragma once

#include "proto/codec.h"
#include "world/zk_client.h"

void master_host_start(struct machine *machine);

/* These take a live master's node. */
Fs__MasterState master_host_state(const struct node *node);
bool master_host_is_loading(const struct node *node);
Fs__MasterStateResponse *master_host_snapshot(const struct node *node);
Fs__QueuesResponse *master_host_queues(const struct node *node);
struct zk_client *master_host_zk_client(const struct node *node);
