/* server_watch.h - tells a silent ZooKeeper server from a slow one, so that the session can leave
 * it long before the C client would.
 *
 * A server that is only slow, or waits for a quorum, still answers the command `srvr` at once. So
 * when our server has kept us waiting for an interval, we send it that on a new connection. If it
 * has not answered after a second interval, we ask the others. Ours is silent if one of them says
 * that it serves, and ours has still not answered a third interval later. So the session stays
 * where it is while all servers are silent, or no other could take it.
 *
 * A server never has more than one of our questions open, and gets at most one in an interval. */
#pragma once

#include "loop/loop.h"

struct server_watch;

/* With an @interval_ms of 0, it never asks and never calls @on_silent. */
struct server_watch *server_watch_new(struct loop *loop, int64_t interval_ms,
                                      void (*on_silent)(void *context), void *context);
void server_watch_free(struct server_watch *watch);

/* @servers are numeric, as "address:port". The list ends with NULL, and may have repeats. */
void server_watch_set_servers(struct server_watch *watch, char **servers);

/* We wait for @server to connect or to reply. If we did so already, the time keeps running. */
void server_watch_start(struct server_watch *watch, const char *server);

/* Our server has been heard, or we no longer wait for it. */
void server_watch_stop(struct server_watch *watch);
