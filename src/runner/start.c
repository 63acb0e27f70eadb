#include "runner/start.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "runner/child.h"
#include "runner/folder.h"
#include "runner/jar.h"
#include "runner/plan.h"
#include "spark/jvm_command.h"

/* "2.13" if Spark's jars include scala-library-2.13.16.jar, or NULL. */
static char *find_scala_version(const char *spark_home)
{
    g_autofree char *path = g_build_filename(spark_home, "jars", NULL);
    g_autoptr(GDir) jars = g_dir_open(path, 0, NULL);
    g_autoptr(GRegex) library = g_regex_new("^scala-library-(\\d+\\.\\d+)", G_REGEX_RAW, 0, NULL);
    for (const char *name; jars && (name = g_dir_read_name(jars));) {
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(library, name, 0, &match))
            return g_match_info_fetch(match, 1);
    }
    return NULL;
}

/* Returns those of @wanted that could be made. One broken disk is no reason to fail. */
static GStrv make_scratch_dirs(struct start *start, char **wanted, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autoptr(GError) failure = NULL;
    for (char **path = wanted; *path; path++) {
        g_autofree char *workers_own = g_path_get_dirname(*path);
        g_clear_error(&failure);
        int claim = folder_claim(workers_own, 0700, &failure);
        g_array_append_val(start->scratch_claims, claim);
        if (claim >= 0 && folder_make(*path, 0700, &failure))
            g_strv_builder_add(builder, *path);
        else
            g_warning("%s", failure->message);
    }
    g_auto(GStrv) made = g_strv_builder_end(builder);
    if (made[0] || !failure)
        return g_steal_pointer(&made);
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

static bool make_plan(struct start *start, const struct assignment *assignment, GError **error)
{
    g_auto(GStrv) scratch_dirs = make_scratch_dirs(start, assignment->scratch_dirs, error);
    if (!scratch_dirs)
        return false;
    struct assignment feasible = *assignment;
    feasible.scratch_dirs = scratch_dirs;
    const char *spark_home = assignment->settings->spark_home;
    g_autofree char *scala_version = spark_home && command_is_jvm(order_command(assignment->order))
                                         ? find_scala_version(spark_home)
                                         : NULL;
    start->plan = plan_new(&feasible, environ, scala_version, error);
    return start->plan != NULL;
}

/* Folders and empty logs may fit where nothing else does. */
static bool check_room(const char *folder, GError **error)
{
    struct statvfs disk;
    if (statvfs(folder, &disk) != 0 || disk.f_blocks == 0 || disk.f_bavail > 0)
        return true;
    errno = ENOSPC;
    return fail_with_errno(error, "cannot write in %s", folder);
}

static bool furnish_folder(struct start *start, const struct settings *settings, GError **error)
{
    const struct plan *plan = start->plan;
    g_autofree char *tenant = g_build_filename(settings->work_dir, plan->process->id->owner, NULL);
    return check_room(settings->work_dir, error) &&
           (start->work_claim = folder_claim(tenant, 0777, error)) >= 0 &&
           folder_make(plan->folder, 0777, error) &&
           (start->stdout_log = output_open(plan->folder, "stdout", settings, error)) &&
           (start->stderr_log = output_open(plan->folder, "stderr", settings, error));
}

static bool write_resources_file(const struct plan *plan, GError **error)
{
    g_autofree char *json = plan_resources_json(plan);
    return g_file_set_contents_full(plan->resources_file, json, -1, G_FILE_SET_CONTENTS_NONE, 0666,
                                    error);
}

static bool build_command_line(struct start *start, const struct assignment *assignment,
                               GError **error)
{
    const struct plan *plan = start->plan;
    Fs__Command filled = *order_command(assignment->order);
    if (!command_is_jvm(&filled)) {
        start->argv = g_strdupv(plan->arguments);
        return true;
    }
    filled.arguments = plan->arguments;
    filled.n_arguments = g_strv_length(plan->arguments);
    filled.java_options = plan->java_options;
    filled.n_java_options = g_strv_length(plan->java_options);
    start->argv = jvm_command_line(&filled, plan->process->allocation->memory_mb,
                                   assignment->settings->spark_home, plan->environment, error);
    if (!start->argv)
        return false;
    g_autofree char *header =
        plan_log_header(plan, start->argv, assignment->settings->redaction_regex, error);
    return header && output_add(start->stderr_log, header, error);
}

struct start *start_prepare(const struct assignment *assignment, GError **error)
{
    g_autoptr(Start) start = g_new0(struct start, 1);
    start->work_claim = -1;
    start->scratch_claims = g_array_new(FALSE, FALSE, sizeof(int));
    if (!make_plan(start, assignment, error))
        return NULL;
    const struct plan *plan = start->plan;
    bool ready = furnish_folder(start, assignment->settings, error) &&
                 (!plan->jar || jar_fetch(assignment, plan->jar, start->stderr_log, error)) &&
                 (!plan->resources_file || write_resources_file(plan, error)) &&
                 build_command_line(start, assignment, error);
    return ready ? g_steal_pointer(&start) : NULL;
}

pid_t start_process(const struct start *start, GError **error)
{
    GPid child;
    bool started = g_spawn_async_with_fds(
        start->plan->folder, start->argv, start->plan->environment,
        G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_DO_NOT_REAP_CHILD, child_tie,
        &(struct child_ties){getpid(), -1}, &child, -1, output_write_end(start->stdout_log),
        output_write_end(start->stderr_log), error);
    return started ? child : -1;
}

/* A sweep knows our folders by their stderr, which the process may have deleted. */
static void restore_stderr(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "stderr", NULL);
    int fd = folder_make(folder, 0777, NULL) ? open(path, O_WRONLY | O_CREAT | O_EXCL, 0666) : -1;
    if (fd >= 0)
        close(fd);
}

void start_free(struct start *start)
{
    if (start->stderr_log)
        restore_stderr(start->plan->folder);
    output_close(start->stdout_log);
    output_close(start->stderr_log);
    folder_release(start->work_claim);
    for (unsigned i = 0; i < start->scratch_claims->len; i++)
        folder_release(g_array_index(start->scratch_claims, int, i));
    g_array_unref(start->scratch_claims);
    g_clear_pointer(&start->plan, plan_free);
    g_strfreev(start->argv);
    g_free(start);
}
