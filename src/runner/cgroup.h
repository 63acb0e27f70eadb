/* cgroup.h - the cgroup v2 subtree that systemd delegates to a worker. Cgroups are named by their
 * folders.
 *
 *     firesteel-worker.service/   the subtree
 *         worker/                 the worker, its keeper, the shepherds and the shuffle service
 *         job-TAG/                one executor or driver, and all that it starts
 *
 * systemd starts each worker in the top cgroup, and the kernel allows that only while no controller
 * is enabled below it. So the unit disables them when a worker has ended, which erases the limits
 * of the jobs that run on. The next worker enables them, and each shepherd sets its limits anew. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct cgroup_limits {
    int64_t memory_mb;
    int64_t cores;
    int64_t pids;
};

/* Prepares the subtree for jobs, and returns it. It fails without changing anything, unless systemd
 * has started this very process in a cgroup that it marks as delegated. */
char *cgroup_claim_subtree(GError **error);

/* @tree_tag is as in process_tree.h. */
char *cgroup_of_job(const char *subtree, uint64_t tree_tag);

bool cgroup_create(const char *cgroup, GError **error);

/* Sets the limits, if the controllers are enabled and that has not been done since. */
void cgroup_keep_limits(const char *cgroup, const struct cgroup_limits *limits);

/* Moves the calling process into it. */
bool cgroup_join(const char *cgroup, GError **error);

/* If the kernel has killed its processes for reaching their own memory limit, returns how much they
 * had. Otherwise returns 0. */
int64_t cgroup_memory_at_kill_mb(const char *cgroup, const struct cgroup_limits *limits);

bool cgroup_has_refused_a_fork(const char *cgroup);

/* Returns false if it still has processes. They have then been sent SIGKILL. */
bool cgroup_remove(const char *cgroup);
