/* child.h - starts child processes, and waits for them.
 *
 * The worker uses posix_spawn(), because a copy made by fork() would share its event loop. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Runs @program in a session of its own, with default signal handling and no descriptors but
 * @stdin_fd, @stdout_fd and the worker's stderr. Returns the child for the caller to wait for,
 * or -1. */
pid_t child_spawn(const char *program, char **argv, int stdin_fd, int stdout_fd, GError **error);

/* Like child_spawn(), but runs our own executable as `firesteel shepherd LABEL [ARGUMENT]`. */
pid_t child_spawn_self(const char *label, const char *argument, int stdin_fd, int stdout_fd,
                       GError **error);

/* A setup function for g_spawn_*(), and its argument. It makes the child die with its parent. It
 * also gives the child its own process group, so that a script's `kill 0` misses the parent. */
struct child_options {
    pid_t parent;
    int stdin_fd; /* -1 to leave it as it is */
};
void child_setup(void *options);

/* Does not reap the child. While it is a zombie, its process id and session id cannot be reused, so
 * it is still safe to send signals by them. */
bool child_has_ended(pid_t pid);

/* Blocks until the child has ended. */
void child_reap(pid_t pid);
