#include "runner/process_tree.h"

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "loop/loop.h"

struct process {
    pid_t pid;
    pid_t parent;
    pid_t session;
    uint64_t tag;
    bool zombie;
};

uint64_t process_tree_new_tag(void)
{
    /* Larger than any real limit, and still positive for a program that reads it as signed. */
    return random_id() >> 2 | UINT64_C(1) << 62;
}

void process_tree_set_tag(uint64_t tag)
{
    struct rlimit64 limit;
    getrlimit64(RLIMIT_LOCKS, &limit);
    limit.rlim_cur = tag;
    setrlimit64(RLIMIT_LOCKS, &limit);
}

/* Reads "pid (name) state parent group session ...", where the name may hold anything. */
static bool read_process(const char *pid, struct process *process)
{
    g_autofree char *path = g_build_filename("/proc", pid, "stat", NULL);
    g_autofree char *stat = NULL;
    if (!g_ascii_isdigit(*pid) || !g_file_get_contents(path, &stat, NULL, NULL))
        return false;
    const char *name_end = strrchr(stat, ')');
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end : "", " ", 6);
    if (g_strv_length(fields) < 6)
        return false;
    *process = (struct process){
        .pid = (pid_t)strtol(pid, NULL, 10),
        .zombie = fields[1][0] == 'Z',
        .parent = (pid_t)strtol(fields[2], NULL, 10),
        .session = (pid_t)strtol(fields[4], NULL, 10),
    };
    struct rlimit64 limit;
    if (prlimit64(process->pid, RLIMIT_LOCKS, NULL, &limit) == 0)
        process->tag = limit.rlim_cur;
    return true;
}

static GArray *list_processes(void)
{
    GArray *processes = g_array_new(FALSE, FALSE, sizeof(struct process));
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (const char *name; proc && (name = g_dir_read_name(proc));) {
        struct process process;
        if (read_process(name, &process))
            g_array_append_val(processes, process);
    }
    return processes;
}

unsigned process_tree_signal(pid_t shepherd, uint64_t tag, int signal_number)
{
    g_autoptr(GArray) processes = list_processes();
    g_autoptr(GHashTable) tree = g_hash_table_new(g_int_hash, g_int_equal);
    g_hash_table_add(tree, &shepherd);

    /* Ids wrap around, so a child may be listed before its parent: repeat until none is added. */
    unsigned reached = 0;
    for (unsigned known = 0; known < g_hash_table_size(tree);) {
        known = g_hash_table_size(tree);
        for (unsigned i = 0; i < processes->len; i++) {
            struct process *process = &g_array_index(processes, struct process, i);
            bool belongs = process->session == shepherd || process->tag == tag ||
                           g_hash_table_contains(tree, &process->parent);
            /* Signal zombies too: a process shows as one once its main thread has ended, though its
             * other threads may still run. */
            if (belongs && g_hash_table_add(tree, &process->pid))
                reached += kill(process->pid, signal_number) == 0 && !process->zombie;
        }
    }
    return reached;
}
