/* keeper.h - the keeper, a small process that holds a worker's descriptors while the worker
 * restarts, much as systemd's file descriptor store does.
 *
 * Whenever its state changes, the worker sends its keeper a *parcel*: a set of descriptors, which
 * replaces the one before. Among them are its ends of the shepherds' channels, so no shepherd
 * notices when the worker dies. The keeper gives the parcel to the next worker that connects. If
 * none comes in time it exits, which closes the channels, and the shepherds kill their processes.
 *
 * The keeper's stdin is the socket on which it listens, and its stdout is connected to the worker
 * that started it. It serves one worker at a time, and only its own user's. It exits at once if its
 * listening socket is shut down.
 *
 * A worker may talk to the keeper of an earlier release, so see handover.proto before you change
 * the packets. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define KEEPER_LABEL "--keeper"

/* @timeout_ms is how long the keeper is to wait for the next worker. @flags are those of sendmsg().
 * After a failure the connection is of no more use. */
bool parcel_send(int socket, const GArray *descriptors, int64_t timeout_ms, int flags);

/* Blocks. Returns the descriptors (see descriptors.h), or NULL unless a whole parcel arrives. errno
 * is then 0 if the connection has closed. */
GArray *parcel_receive(int socket, int64_t *timeout_ms);

bool peer_is_same_user(int socket);

/* The main function of `firesteel shepherd KEEPER_LABEL LOCAL_DIRS`. */
int keeper_main(const char *local_dirs);
