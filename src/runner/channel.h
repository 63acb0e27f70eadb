/* channel.h - the socket between a shepherd (see shepherd.c) and its worker.
 *
 * The shepherd reports on it. The worker never writes: to have the process killed, it shuts the
 * socket down. Its death has the same effect, unless a keeper holds a copy of its end.
 *
 * A worker may adopt the shepherds of an earlier release, so see handover.proto before you change
 * the packets. */
#pragma once

#include "proto/codec.h"

bool channel_open(int *worker_end, int *shepherd_end, GError **error);

/* Whether every copy of the other end has been closed. */
bool channel_is_closed(int fd);

/* ---- The shepherd's end ---- */

/* Has the kernel send us SIGTERM when the worker asks for a kill, or its end closes. Returns false
 * if either has happened already. */
bool channel_signal_on_kill(int fd);

/* Shortens a long status message to fit in one packet. Does nothing if the channel is closed. */
void channel_send(int fd, const Fs__ProcessStatus *status);

/* Sends them in a RUNNING status, unless an earlier packet is still unread. So the channel does not
 * fill up while the worker is away. */
void channel_send_metrics(int fd, Fs__ProcessMetrics *metrics);

/* Passes the worker a copy of the descriptor @lock, which locks the worker's scratch folder in the
 * local directory with the index @disk. See scratch.h. */
void channel_send_lock(int fd, unsigned disk, int lock);

/* ---- The worker's end ---- */

void channel_request_kill(int fd);
void channel_await_close(int fd);
bool channel_is_empty(int fd);

/* Holds either a status or a lock, which the receiver owns. */
struct channel_packet {
    Fs__ProcessStatus *status; /* NULL for a lock */
    unsigned disk;
    int lock; /* -1 for a status, or if the worker had no descriptor left for it */
};

/* Returns false if no packet is waiting. The packet stays in the channel until channel_discard(),
 * so that the next worker gets it if this one dies before it has saved what the packet says. */
bool channel_peek(int fd, struct channel_packet *packet);
void channel_discard(int fd);
