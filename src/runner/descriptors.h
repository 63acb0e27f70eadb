/* descriptors.h - passes file descriptors to another process, in the packets of a Unix socket. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

enum {
    MAX_DESCRIPTORS_PER_PACKET = 253 /* Linux's SCM_MAX_FD */
};

/* Returns an empty array of int, which closes the descriptors that it holds when it drops them. */
GArray *descriptors_new(void);

/* Appends @fd, and returns its index. */
unsigned descriptors_add(GArray *descriptors, int fd);

/* Moves a descriptor out of the array, and leaves -1. Returns -1 if there is no such index. */
int descriptors_steal(GArray *descriptors, unsigned index);

/* Sends one packet with copies of @fds. @flags are those of sendmsg(). */
bool descriptors_send(int socket, const void *data, size_t size, const int *fds, unsigned count,
                      int flags);

/* Like recv(), and appends the packet's descriptors to @descriptors. If we have no room for all of
 * them, it fails with EMFILE. */
ssize_t descriptors_receive(int socket, void *data, size_t size, GArray *descriptors, int flags);
