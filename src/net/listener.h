/* listener.h - opens a daemon's ports. */
#pragma once

#include <event2/listener.h>
#include <netinet/in.h>

#include "loop/loop.h"
#include "settings/settings.h"

/* Listens on the daemon's host at @port, which is set to the port that it got. If that is busy, it
 * tries the next ones, up to spark.port.maxRetries. The listener accepts once it is given a
 * callback. Any address but loopback is an error unless the settings allow it. This may block to
 * resolve the host, so it is for a daemon's start only. */
struct evconnlistener *listener_open(struct loop *loop, const struct settings *settings,
                                     uint16_t *port, GError **error);

/* The same, at @host instead of the daemon's own. */
struct evconnlistener *listener_open_at(struct loop *loop, const struct settings *settings,
                                        const char *host, uint16_t *port, GError **error);

/* The error callback that every listener needs: see loop_shed_connection(). */
void listener_shed(struct evconnlistener *listener, void *owner);

/* Whether opening failed only because something else listens there. */
bool listener_was_busy(const GError *error);

/* Whether the other end of an accepted socket is on this machine. */
bool peer_is_local(int fd);

/* The IP address at the other end of a socket, IPv4-mapped if need be. False if it has none. */
bool peer_address(int fd, struct in6_addr *address);

/* How many descriptors links may use. The rest are left for HTTP, the store and child processes. */
int64_t descriptors_for_links(void);
