/* memfd.h - gives a child its input in a file that exists only in memory. Unlike with a pipe, the
 * parent never waits for the child to read. No secret appears on a command line or on a disk. */
#pragma once

#include <glib.h>

/* Each returns a descriptor from which the content can be read, or -1. */
int memfd_from_bytes(const void *data, size_t size, GError **error);
int memfd_from_variant(GVariant *floating, GError **error);

GBytes *memfd_read(int fd, GError **error);
GVariant *memfd_read_variant(int fd, const char *type, GError **error);
