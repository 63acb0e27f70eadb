/* dial.h - one attempt to connect to a host. Its name is resolved each time, and its addresses are
 * tried in turn, for a second each. */
#pragma once

#include "loop/loop.h"

struct dial;

enum dial_result {
    DIAL_CONNECTED,
    DIAL_NO_ANSWER,
    DIAL_REFUSED, /* by every address */
    DIAL_UNRESOLVED,
    /* These two are shortages of our own, and say nothing about the host. */
    DIAL_NO_SOCKET,   /* no descriptor, local port or kernel memory is left */
    DIAL_NO_RESOLVER, /* its name has waited a second behind other lookups */
};

/* @fd is a connected socket that the callee owns, or -1. */
typedef void dial_fn(void *context, int fd, enum dial_result result);

/* Calls @done from the loop, never from here. The dial is freed then, or by dial_cancel(). */
struct dial *dial_start(struct loop *loop, const char *host, uint16_t port, dial_fn *done,
                        void *context);
void dial_cancel(struct dial *dial);
