/* channel.h - the socket on which a shepherd reports to its worker, one status a packet.
 * The worker never writes, so a shepherd whose end is readable has lost its worker. */
#pragma once

#include "proto/codec.h"

bool channel_open(int *worker_end, int *shepherd_end, GError **error);

/* A long message is cut short. Does nothing if the worker has gone. */
void channel_send(int fd, const Fs__ProcessStatus *status);

/* Passes the worker a copy of @lock, which is on its scratch folder under root number @disk. */
void channel_send_lock(int fd, unsigned disk, int lock);

/* A status or a claim, which the receiver owns. */
struct channel_packet {
    Fs__ProcessStatus *status; /* NULL for a claim */
    unsigned disk;
    int lock; /* -1 for a status, or if the worker had no descriptor left for it */
};

/* Returns false if no packet is waiting. */
bool channel_receive(int fd, struct channel_packet *packet);
