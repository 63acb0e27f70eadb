/* loop_fd.h - one descriptor that stands for a whole event loop, so that another loop can hold it.
 * libevent does not give out its own. */
#pragma once

#include "loop/loop.h"

struct loop_fd;

/* It rings from the start. */
struct loop_fd *loop_fd_new(GError **error);
void loop_fd_free(struct loop_fd *loop_fd);

int loop_fd_number(const struct loop_fd *loop_fd);

/* Makes the descriptor readable until the next doorbell_watch(). */
void loop_fd_wake(struct loop_fd *loop_fd);

/* Makes it readable when one of the events that @base has now is due. */
void loop_fd_watch(struct loop_fd *loop_fd, struct event_base *base);
