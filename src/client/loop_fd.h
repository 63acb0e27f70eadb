/* loop_fd.h - one descriptor that is readable whenever an event loop has work, so that a program
 * can run that loop from its own. libevent does not expose its epoll descriptor, so this is a
 * second epoll set, with the same descriptors and a timerfd for the next timeout. */
#pragma once

#include "loop/loop.h"

struct loop_fd;

/* The descriptor starts out readable, so that the caller runs the loop a first time. */
struct loop_fd *loop_fd_new(GError **error);
void loop_fd_free(struct loop_fd *loop_fd);

int loop_fd_number(const struct loop_fd *loop_fd);

/* Makes the descriptor readable until the next loop_fd_watch(). */
void loop_fd_wake(struct loop_fd *loop_fd);

/* Makes it unreadable until one of @base's current events or timeouts is due. */
void loop_fd_watch(struct loop_fd *loop_fd, struct event_base *base);
