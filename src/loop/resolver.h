/* resolver.h - looks up host names with getaddrinfo(), as other programs do, without blocking.
 *
 * getaddrinfo() blocks, so each name is looked up on a thread of its own. That thread does nothing
 * else, takes no signals, and ends with its answer. Lookups of one name share a thread, and a
 * numeric address needs none. Nothing is cached. Each name's failure is logged once a minute. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

struct resolver;
struct lookup;

/* Returns NULL, with errno set, if there is no descriptor for it. */
struct resolver *resolver_new(struct event_base *base);

/* Every lookup must have ended or been cancelled. It does not wait for threads that still run. */
void resolver_free(struct resolver *resolver);

/* @addresses is borrowed: numeric, IPv4 first, and empty if the name did not resolve. */
typedef void lookup_fn(void *context, char **addresses);

/* Calls @done from the loop, never from here. The lookup is freed then, or by lookup_cancel().
 * One that @may_wait is queued while 16 threads run, so that thousands of peers' names cost little.
 * The others start at once, so that those peers cannot keep a master from finding ZooKeeper. */
struct lookup *resolver_look_up(struct resolver *resolver, const char *host, bool may_wait,
                                lookup_fn *done, void *context);
void lookup_cancel(struct lookup *lookup);

/* Whether it is still queued for a thread. */
bool lookup_is_waiting(const struct lookup *lookup);
