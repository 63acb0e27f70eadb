#include "runner/cgroup.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "runner/kernel_file.h"

#define MOUNT_POINT "/sys/fs/cgroup"
#define CONTROLLERS "+cpu +memory +pids"

enum {
    /* The worker's own cgroup keeps the default weight of 100, so busy jobs cannot starve it. */
    WEIGHT_PER_CORE = 10,
    MAX_WEIGHT = 10000,

    MAX_MOVES = 100,
};

/* ---- The subtree ---- */

/* Being able to write is no proof: root can write anywhere, and a user to all of a login session.
 * Nor is systemd's mark enough, since a container or another service may have started us. */
static char *find_delegated_cgroup(GError **error)
{
    g_autofree char *own_pid = g_strdup_printf("%d", getpid());
    if (g_strcmp0(g_getenv("SYSTEMD_EXEC_PID"), own_pid) != 0) {
        fail_with(error, "this process is not a service of systemd's");
        return NULL;
    }
    g_autofree char *membership = g_strchomp(kernel_file_read("/proc/self", "cgroup"));
    if (!g_str_has_prefix(membership, "0::")) {
        fail_with(error, "this machine uses cgroup v1");
        return NULL;
    }
    g_autofree char *cgroup = g_strconcat(MOUNT_POINT, membership + strlen("0::"), NULL);
    char mark;
    if (getxattr(cgroup, "user.delegate", &mark, 1) != 1 || mark != '1') {
        fail_with(error, "systemd does not mark %s as delegated", cgroup);
        return NULL;
    }
    return g_steal_pointer(&cgroup);
}

static bool make_folder(const char *cgroup, GError **error)
{
    return mkdir(cgroup, 0755) == 0 || errno == EEXIST ||
           fail_with_errno(error, "cannot create %s", cgroup);
}

static void move_processes(const char *from, const char *to)
{
    g_autofree char *text = kernel_file_read(from, "cgroup.procs");
    g_auto(GStrv) pids = g_strsplit(text, "\n", -1);
    for (char **pid = pids; *pid && **pid; pid++)
        kernel_file_write(to, "cgroup.procs", *pid);
}

char *cgroup_claim_subtree(GError **error)
{
    g_autofree char *subtree = find_delegated_cgroup(error);
    g_autofree char *own = subtree ? g_build_filename(subtree, "worker", NULL) : NULL;
    if (!subtree || !make_folder(own, error))
        return NULL;

    /* The top cgroup must be empty first. Besides us, it holds whatever a worker that enforced no
     * limits has left running, and that may fork while we move it. */
    for (int move = 0; move < MAX_MOVES; move++) {
        move_processes(subtree, own);
        if (kernel_file_write(subtree, "cgroup.subtree_control", CONTROLLERS))
            return g_steal_pointer(&subtree);
        if (errno != EBUSY)
            break;
    }
    fail_with_errno(error, "cannot enable the cpu, memory and pids controllers in %s", subtree);
    return NULL;
}

/* ---- A job's cgroup ---- */

char *cgroup_of_job(const char *subtree, uint64_t tree_tag)
{
    return g_strdup_printf("%s/job-%" PRIx64, subtree, tree_tag);
}

static void set_number(const char *cgroup, const char *name, int64_t value)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, value);
    /* The files of swap may be absent, and all of them go when the worker ends. */
    if (!kernel_file_write(cgroup, name, text) && errno != ENOENT && errno != ENODEV)
        g_warning("cannot set %s/%s: %s", cgroup, name, g_strerror(errno));
}

bool cgroup_create(const char *cgroup, GError **error)
{
    if (!make_folder(cgroup, error))
        return false;
    set_number(cgroup, "cgroup.max.descendants", 0); /* so that one rmdir() removes it */
    return true;
}

void cgroup_keep_limits(const char *cgroup, const struct cgroup_limits *limits)
{
    g_autofree char *memory_max = kernel_file_read(cgroup, "memory.max");
    if (!g_str_has_prefix(memory_max, "max"))
        return;
    set_number(cgroup, "cpu.weight", CLAMP(limits->cores * WEIGHT_PER_CORE, 1, MAX_WEIGHT));
    set_number(cgroup, "pids.max", limits->pids);
    set_number(cgroup, "memory.oom.group", 1);
    set_number(cgroup, "memory.swap.max", 0);
    set_number(cgroup, "memory.max", limits->memory_mb * MIB);
}

bool cgroup_join(const char *cgroup, GError **error)
{
    return kernel_file_write(cgroup, "cgroup.procs", "0") ||
           fail_with_errno(error, "cannot join %s", cgroup);
}

int64_t cgroup_memory_at_kill_mb(const char *cgroup, const struct cgroup_limits *limits)
{
    /* A kill without an "oom" means that the machine or the unit ran out, not this cgroup. */
    g_autofree char *events = kernel_file_read(cgroup, "memory.events");
    if (labelled_number(events, "oom ", 0) == 0 || labelled_number(events, "oom_kill ", 0) == 0)
        return 0;
    g_autofree char *peak = kernel_file_read(cgroup, "memory.peak"); /* since Linux 5.19 */
    return MAX(g_ascii_strtoll(peak, NULL, 10) / MIB, limits->memory_mb);
}

bool cgroup_has_refused_a_fork(const char *cgroup)
{
    g_autofree char *events = kernel_file_read(cgroup, "pids.events");
    return labelled_number(events, "max ", 0) > 0;
}

bool cgroup_remove(const char *cgroup)
{
    if (rmdir(cgroup) == 0 || errno != EBUSY)
        return true;
    kernel_file_write(cgroup, "cgroup.kill", "1");
    return false;
}
