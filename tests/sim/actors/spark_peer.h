/* spark_peer.h - what the models of Spark's drivers and workers share. They speak the messages that
 * the master's translator would produce. They know no epochs, so they follow whichever master last
 * sent MasterChanged or accepted their registration, on the link that it used. */
#pragma once

#include "proto/codec.h"
#include "world/node.h"

enum {
    MAX_MASTERS = 8
};

struct spark_peer {
    struct node node;
    struct traffic traffic;
    link_id dialled[MAX_MASTERS]; /* those that are still open */
    link_id master;
    unsigned master_number; /* from 0 */
};

/* Sends to a master by its address, and dials it if no link from an earlier dial is open. */
void spark_peer_dial(struct spark_peer *peer, unsigned master_number, const void *body);
void spark_peer_dial_all(struct spark_peer *peer, const void *body);

/* Sends to the master that it follows. The message is lost if that link has closed. */
void spark_peer_send(struct spark_peer *peer, const void *body, uint64_t request_id);

/* Returns the message in @event, if there is one, for the caller to own. */
Fs__Message *spark_peer_on_link(struct spark_peer *peer, const struct link_event *event);

void spark_peer_follow(struct spark_peer *peer, link_id link);
bool spark_peer_follows(const struct spark_peer *peer, const struct node *leader, GError **error);
