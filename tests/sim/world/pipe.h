/* pipe.h - one direction of a TCP connection. It delivers in order and loses nothing, but waits
 * while the path is cut or the receiver is paused. */
#pragma once

#include "world/node.h"

enum {
    LONGEST_RETRANSMISSION_MS = 500
};

struct pipe {
    struct machine *from;
    void (*deliver)(void *owner, void *item); /* takes over @item */
    GDestroyNotify free_item;
    void *owner;

    struct node *to; /* NULL until it is connected */
    GQueue items;
    struct alarm arrival;
    bool stalled;
    int64_t held_until_ms;
};

void pipe_connect(struct pipe *pipe, struct node *to);
void pipe_push(struct pipe *pipe, void *item);

/* Loses all but the first @count items. */
void pipe_truncate(struct pipe *pipe, unsigned count);

/* Whether packets pass both ways, as a dial, a keepalive or a session needs. */
bool path_is_open(const struct machine *from, const struct machine *to);
int64_t path_latency_ms(const struct machine *from, const struct machine *to);
