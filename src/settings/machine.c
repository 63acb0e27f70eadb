#include "settings/machine.h"

#include <glib.h>
#include <sched.h>
#include <stdbool.h>
#include <unistd.h>

#define UNLIMITED INT64_MAX

/* Reads the limit that is set on the one cgroup at @folder. */
typedef int64_t limit_fn(const char *folder);

/* Empty if the file cannot be read. */
static char *read_text(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* The number that follows @label in a file. The kernel writes "max" or -1 for no limit. */
static int64_t read_number(const char *folder, const char *name, const char *label)
{
    g_autofree char *text = read_text(folder, name);
    const char *at = strstr(text, label);
    int64_t number = at ? g_ascii_strtoll(at + strlen(label), NULL, 10) : 0;
    return number > 0 ? number : UNLIMITED;
}

static int64_t cores_of_quota(int64_t quota, int64_t period)
{
    return quota == UNLIMITED || period == UNLIMITED ? UNLIMITED : (quota - 1) / period + 1;
}

static int64_t cpu_limit(const char *folder)
{
    int64_t v1 = cores_of_quota(read_number(folder, "cpu.cfs_quota_us", ""),
                                read_number(folder, "cpu.cfs_period_us", ""));
    int64_t v2 =
        cores_of_quota(read_number(folder, "cpu.max", ""), read_number(folder, "cpu.max", " "));
    return MIN(v1, v2);
}

static int64_t memory_limit(const char *folder)
{
    int64_t v1 = read_number(folder, "memory.limit_in_bytes", "");
    /* This one includes the parents whose folders a container cannot see. */
    int64_t v1_inherited = read_number(folder, "memory.stat", "hierarchical_memory_limit ");
    int64_t v2 = read_number(folder, "memory.max", "");
    return MIN(MIN(v1, v1_inherited), v2);
}

static bool lists(const char *comma_separated, const char *name)
{
    g_auto(GStrv) names = g_strsplit(comma_separated, ",", -1);
    return g_strv_contains((const char *const *)names, name);
}

/* Our cgroup in the v1 hierarchy of @controller, or in v2's if that is NULL. May return NULL. */
static char *own_cgroup(const char *controller)
{
    g_autofree char *text = read_text("/proc/self", "cgroup");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* ID:CONTROLLERS:PATH */
        if (g_strv_length(fields) == 3 && (controller ? lists(fields[1], controller) : !*fields[1]))
            return g_strdup(fields[2]);
    }
    return NULL;
}

/* The tightest limit on @cgroup and its parents, in a mount that shows @root at @mount_point. */
static int64_t limit_in_mount(const char *cgroup, const char *root, const char *mount_point,
                              limit_fn *limit_of)
{
    g_autofree char *inside = g_strconcat(cgroup, "/", NULL);
    g_autofree char *prefix = g_strconcat(root, g_str_equal(root, "/") ? "" : "/", NULL);
    if (!g_str_has_prefix(inside, prefix))
        return UNLIMITED;
    g_autoptr(GString) folder = g_string_new(mount_point);
    int64_t least = limit_of(folder->str);
    g_auto(GStrv) steps = g_strsplit(inside + strlen(prefix), "/", -1);
    for (char **step = steps; *step && **step; step++) {
        g_string_append_printf(folder, "/%s", *step);
        int64_t limit = limit_of(folder->str);
        least = MIN(least, limit);
    }
    return least;
}

/* @line is "ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE SOURCE OPTIONS", from mountinfo. */
static int64_t limit_in_line(const char *line, const char *controller, limit_fn *limit_of)
{
    const char *type = strstr(line, " - cgroup");
    g_auto(GStrv) fields = g_strsplit(line, " ", 6);
    if (!type || g_strv_length(fields) < 6)
        return UNLIMITED;
    bool v2 = g_str_has_prefix(type, " - cgroup2 ");
    if (!v2 && !lists(strrchr(line, ' ') + 1, controller))
        return UNLIMITED;
    g_autofree char *cgroup = own_cgroup(v2 ? NULL : controller);
    g_autofree char *root = g_strcompress(fields[3]);
    g_autofree char *mount_point = g_strcompress(fields[4]);
    return cgroup ? limit_in_mount(cgroup, root, mount_point, limit_of) : UNLIMITED;
}

static int64_t within_cgroups(int64_t amount, const char *controller, limit_fn *limit_of)
{
    g_autofree char *text = read_text("/proc/self", "mountinfo");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        int64_t limit = limit_in_line(*line, controller, limit_of);
        amount = MIN(amount, limit);
    }
    return amount;
}

int64_t machine_cores(void)
{
    cpu_set_t mask[8] = {0}; /* one holds 1024 CPUs, and Linux allows 8192 */
    sched_getaffinity(0, sizeof mask, mask);
    int count = CPU_COUNT_S(sizeof mask, mask);
    return within_cgroups(MAX(count, 1), "cpu", cpu_limit);
}

int64_t machine_memory_bytes(void)
{
    return within_cgroups((int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), "memory",
                          memory_limit);
}
