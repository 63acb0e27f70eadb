/* channel.h - the socket on which a shepherd (see shepherd.c) reports to its worker.
 *
 * The worker never writes to it. So if the shepherd's end becomes readable, the worker has died. */
#pragma once

#include "proto/codec.h"

bool channel_open(int *worker_end, int *shepherd_end, GError **error);

/* Shortens a long status message to fit in one packet. Does nothing if the worker has died. */
void channel_send(int fd, const Fs__ProcessStatus *status);

/* Passes the worker a copy of the descriptor @lock, which locks the worker's scratch folder in the
 * local directory with the index @disk. See scratch.h. */
void channel_send_lock(int fd, unsigned disk, int lock);

/* Holds either a status or a lock, which the receiver owns. */
struct channel_packet {
    Fs__ProcessStatus *status; /* NULL for a lock */
    unsigned disk;
    int lock; /* -1 for a status, or if the worker had no descriptor left for it */
};

/* Returns false if no packet is waiting. */
bool channel_receive(int fd, struct channel_packet *packet);
