#include "runner/procfs.h"

#include <errno.h>
#include <glib.h>
#include <linux/kcmp.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runner/kernel_file.h"

enum {
    /* The fields of /proc/PID/stat, as proc(5) numbers them. */
    STAT_NAME = 2,
    STAT_FLAGS = 9,
    STAT_UTIME = 14,
    STAT_CSTIME = 17,

    PF_FORKNOEXEC = 0x40, /* it has called no exec() since its fork() */

    /* Every JVM has a little shared memory, for its performance counters. */
    NOTABLE_SHARED_KB = 1024,
};

struct descendant {
    pid_t pid;
    unsigned parent; /* its index in the list */
    pid_t parent_thread;
    bool forked;
    bool has_forked_child;
};

#define AT(list, index) (&g_array_index(list, struct descendant, index))

bool procfs_lists_children(void)
{
    return access("/proc/thread-self/children", R_OK) == 0;
}

int64_t reaped_cpu_ms(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000;
}

static char *read_file(pid_t pid, const char *name)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    return kernel_file_read(folder, name);
}

/* The kernel lists each child under the thread that started it. A child moves to another thread
 * when that one ends, so we may come across it twice. */
static void append_children(GArray *list, unsigned parent, GHashTable *seen)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", AT(list, parent)->pid);
    g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);
    for (const char *thread; threads && (thread = g_dir_read_name(threads));) {
        g_autofree char *name = g_strconcat(thread, "/children", NULL);
        g_autofree char *children = kernel_file_read(folder, name);
        char *rest = children;
        for (pid_t pid; (pid = (pid_t)strtol(rest, &rest, 10)) > 0;) {
            struct descendant child = {
                .pid = pid, .parent = parent, .parent_thread = (pid_t)strtol(thread, NULL, 10)};
            if (g_hash_table_add(seen, g_memdup2(&pid, sizeof pid)))
                g_array_append_val(list, child);
        }
    }
}

/* Notes whether the process is a fork, and returns its CPU time. */
static int64_t read_stat(GArray *list, unsigned index)
{
    struct descendant *process = AT(list, index);
    g_autofree char *stat = read_file(process->pid, "stat");
    const char *name_end = strrchr(stat, ')'); /* the name may hold anything */
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end : "", " ", STAT_CSTIME);
    if (g_strv_length(fields) < STAT_CSTIME)
        return 0;
    process->forked = g_ascii_strtoull(fields[STAT_FLAGS - STAT_NAME], NULL, 10) & PF_FORKNOEXEC;
    AT(list, process->parent)->has_forked_child |= process->forked;
    int64_t ticks = 0;
    for (int field = STAT_UTIME; field <= STAT_CSTIME; field++)
        ticks += g_ascii_strtoll(fields[field - STAT_NAME], NULL, 10);
    return ticks * 1000 / sysconf(_SC_CLK_TCK);
}

/* Between vfork() and exec(), a child shows all its parent's memory as its own. */
static bool has_parents_memory(GArray *list, const struct descendant *process)
{
    if (!process->forked)
        return false;
    long order = syscall(SYS_kcmp, process->pid, AT(list, process->parent)->pid, KCMP_VM, 0, 0);
    if (order >= 0 || errno == ESRCH)
        return order == 0;

    /* A container may forbid kcmp(). But the thread that called vfork() waits in the state D. */
    g_autofree char *status = read_file(process->parent_thread, "status");
    return strstr(status, "\nState:\tD") != NULL;
}

/* Returns -1 if we may not look, or if the kernel is older than 5.3. */
static int64_t proportional_kb(pid_t pid)
{
    g_autofree char *rollup = read_file(pid, "smaps_rollup");
    int64_t anonymous_kb = labelled_number(rollup, "Pss_Anon:", -1);
    if (anonymous_kb < 0)
        return -1;
    return anonymous_kb + labelled_number(rollup, "Pss_Shmem:", 0) +
           labelled_number(rollup, "SwapPss:", 0);
}

static void add_memory(struct tree_use *use, const struct descendant *process,
                       enum division division)
{
    g_autofree char *status = read_file(process->pid, "status");
    int64_t shared_kb = labelled_number(status, "RssShmem:", 0);
    int64_t resident_kb =
        labelled_number(status, "RssAnon:", 0) + shared_kb + labelled_number(status, "VmSwap:", 0);
    bool likely = process->forked || process->has_forked_child || shared_kb > NOTABLE_SHARED_KB;
    bool divides = division == DIVIDE_ALL || (division == DIVIDE_LIKELY && likely);
    int64_t divided_kb = divides ? proportional_kb(process->pid) : -1;
    use->resident_kb += resident_kb;
    use->memory_kb += divided_kb >= 0 ? divided_kb : resident_kb;
}

struct tree_use procfs_measure_descendants(enum division division)
{
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(struct descendant));
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, NULL);
    struct descendant self = {.pid = getpid()};
    g_array_append_val(list, self);
    append_children(list, 0, seen);

    struct tree_use use = {.cpu_ms = reaped_cpu_ms()};
    for (unsigned i = 1; i < list->len; i++) {
        use.cpu_ms += read_stat(list, i);
        append_children(list, i, seen);
    }
    for (unsigned i = 1; i < list->len; i++) {
        if (!has_parents_memory(list, AT(list, i)))
            add_memory(&use, AT(list, i), division);
    }
    return use;
}
