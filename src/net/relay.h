/* relay.h - passes connections that were accepted on a shared port to a server in this process.
 *
 * libevent's HTTP server takes connections only from a listener, but we have already accepted a
 * connection by the time that we see that it speaks HTTP. So the server listens on a Unix socket,
 * and the relay connects there and copies the bytes both ways, no faster than they are read. */
#pragma once

#include <event2/buffer.h>
#include <event2/listener.h>
#include <netinet/in.h>

#include "loop/loop.h"

struct relay;

/* Sets @listener to the listener that the server must take over. When @limit connections are open,
 * the relay closes those whose clients have stopped reading. If there are none, a new connection
 * gets @refusal. */
struct relay *relay_new(struct loop *loop, unsigned limit, const char *refusal,
                        struct evconnlistener **listener, GError **error);
void relay_free(struct relay *relay);

/* Takes over the socket @fd, and @head's bytes, which are what has been read from it. */
void relay_take(struct relay *relay, int fd, struct evbuffer *head);

/* Like peer_address(), for a socket that a server has accepted. If that came from a relay, it gives
 * the address of the relay's client. */
bool relay_client_address(int fd, struct in6_addr *address);
