/* loop.h - a program's one event loop, and what it reads from outside: the clock, random ids and
 * the addresses of host names. */
#pragma once

#include <event2/event.h>
#include <glib.h>

#include "base/instant.h"
#include "loop/resolver.h"

struct loop;

struct loop *loop_new(GError **error);

/* Everything that uses the loop must have been freed first. */
void loop_free(struct loop *loop);
typedef struct loop Loop;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Loop, loop_free)

typedef struct event Event;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Event, event_free)

/* Sends libevent's warnings to our log. This affects the whole process, so libfiresteel must not
 * call it. */
void loop_take_over_log(void);

struct event_base *loop_base(const struct loop *loop);

/* Raises @event's priority, so that it runs before the other events that are ready. It must not be
 * active now. A later event_assign() resets the priority. */
void loop_favour(struct event *event);

/* Calls @handler from the loop at each such signal, until the result is freed. */
struct event *loop_on_signal(struct loop *loop, int number, event_callback_fn handler,
                             void *context);

/* Call this when accept() has just failed on @listening_fd, usually for lack of descriptors. The
 * waiting connection would wake the loop again and again, so this logs errno, accepts it and closes
 * it. It closes the standard input to get a descriptor for that, so only daemons may call it. */
void loop_shed_connection(struct event_base *base, int listening_fd);

struct instant clock_now(void);

/* Sets a libevent timer to a time on the steady clock. NEVER cancels it. */
void alarm_at(struct event *timer, int64_t steady_ms);
void alarm_in(struct event *timer, int64_t delay_ms);

/* Never 0. It comes from the kernel, so that forked processes get different ones. */
uint64_t random_id(void);

/* These look @host up with the loop's resolver. The first is for the few names that a program is
 * configured with. The second may wait for a thread, and is for names that come in thousands. */
struct lookup *lookup_start(struct loop *loop, const char *host, lookup_fn *done, void *context);
struct lookup *lookup_enqueue(struct loop *loop, const char *host, lookup_fn *done, void *context);
