/* launch_request.h - what the worker passes to a shepherd, on its stdin, to launch one process.
 * Both run the same executable, so the format needs no version. */
#pragma once

#include <glib.h>

#include "proto/codec.h"
#include "settings/settings.h"

struct launch_request {
    Fs__Message *order; /* the leader's LaunchExecutor or LaunchDriver */
    Fs__WorkerDescription *worker;
    struct settings *settings;
    GStrv scratch_dirs;   /* absolute, and not made yet */
    uint64_t tree_tag;    /* see process_tree.h */
    char *cgroup_subtree; /* see cgroup.h; empty if the worker has none */
    char *spark_version; /* such as "3.5", or NULL; the shepherd sets it, in spark_homes_choose() */
};

/* Returns a descriptor from which @request can be read, or -1. It never waits for the reader. */
int launch_request_write(const struct launch_request *request, GError **error);

struct launch_request *launch_request_read(int fd, GError **error);

/* Only for what launch_request_read() returned. */
void launch_request_free(struct launch_request *request);
typedef struct launch_request LaunchRequest;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LaunchRequest, launch_request_free)

/* The command in @order, or NULL if @order is neither LaunchExecutor nor LaunchDriver. */
const Fs__Command *order_command(const Fs__Message *order);

/* The process that @order launches. @order must be LaunchExecutor or LaunchDriver. */
const Fs__Process *order_process(const Fs__Message *order);

/* Empty unless @order launches a driver that has a jar. */
const char *order_jar_url(const Fs__Message *order);

static inline bool command_is_jvm(const Fs__Command *command)
{
    return command->main_class[0] != '\0';
}
