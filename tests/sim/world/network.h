/* network.h - the switchboard of each node, and the TCP beneath it.
 *
 * A dial is answered by the kernel even if the process is paused, refused if nothing listens, and
 * times out across a cut. What a closed socket had yet to send can still arrive. An end whose peer
 * has vanished stays open until it sends something, or its keepalive finds out. */
#pragma once

#include "world/node.h"

enum {
    DIAL_TIMEOUT_MS = 1000
};

/* Empties @traffic. */
void network_carry_out(struct node *node, struct traffic *traffic);

/* The node at the other end of @link, or NULL unless both ends are open. */
struct node *network_peer(const struct node *node, link_id link);

/* @link must be open at @node. */
const struct machine *network_far_machine(const struct node *node, link_id link);

/* What the kernel does for a process that has ended. */
void network_close_all(struct node *node);

/* Two faults. Each hits one of @node's links, and returns the machine at its other end, or NULL if
 * there is no link. */

/* Breaks it at this end only. */
struct machine *network_break_link(struct node *node);

/* Holds up what @node sends on it, as a proxy might. Meanwhile it may break at this end, so that
 * what was held up arrives after what is sent on the next link. */
struct machine *network_hold_link(struct node *node, int64_t duration_ms);

/* To be called when paths have opened or closed. */
void network_on_paths_changed(struct world *world);
