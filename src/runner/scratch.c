#include "runner/scratch.h"

#include <signal.h>
#include <unistd.h>

#include "runner/child.h"
#include "runner/folder.h"

struct scratch {
    GStrv worker_dirs;
    int *locks;       /* one for each of those; -1 until a shepherd has sent it */
    bool used;        /* the folders may exist */
    GHashTable *apps; /* struct app by id */
    GArray *deleters; /* of pid_t */
    struct event *child_ended;
};

struct app {
    GStrv dirs;
    unsigned executors;
    bool finished;
};

static void app_free(void *data)
{
    struct app *app = data;
    g_strfreev(app->dirs);
    g_free(app);
}

/* Names a new folder in each of @parents. */
static GStrv name_folders(char **parents, const char *prefix)
{
    g_autoptr(GStrvBuilder) folders = g_strv_builder_new();
    for (char **parent = parents; *parent; parent++) {
        g_autofree char *uuid = g_uuid_string_random();
        g_autofree char *name = g_strconcat(prefix, uuid, NULL);
        g_autofree char *path = g_build_filename(*parent, name, NULL);
        g_strv_builder_add(folders, path);
    }
    return g_strv_builder_end(folders);
}

static void start_deleting(struct scratch *scratch, char **folders)
{
    g_auto(GStrv) argv = folder_removal_command(folders);
    g_autoptr(GError) error = NULL;
    pid_t pid = child_spawn(*argv, argv, STDIN_FILENO, STDOUT_FILENO, &error);
    if (pid < 0)
        g_warning("scratch folders are left behind: %s", error->message);
    else
        g_array_append_val(scratch->deleters, pid);
}

static void reap_deleters(struct scratch *scratch, bool wait)
{
    for (unsigned i = scratch->deleters->len; i-- > 0;) {
        pid_t pid = g_array_index(scratch->deleters, pid_t, i);
        if (wait || child_has_ended(pid)) {
            child_reap(pid);
            g_array_remove_index_fast(scratch->deleters, i);
        }
    }
}

static void on_child_ended(evutil_socket_t number G_GNUC_UNUSED, short what G_GNUC_UNUSED,
                           void *scratch)
{
    reap_deleters(scratch, false);
}

struct scratch *scratch_new(struct event_base *base, const char *local_dirs)
{
    g_auto(GStrv) roots = g_strsplit(local_dirs, ",", -1);
    struct scratch *scratch = g_new(struct scratch, 1);
    *scratch = (struct scratch){
        .worker_dirs = name_folders(roots, SCRATCH_PREFIX),
        .apps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, app_free),
        .deleters = g_array_new(FALSE, FALSE, sizeof(pid_t)),
        .child_ended = evsignal_new(base, SIGCHLD, on_child_ended, scratch),
    };
    evsignal_add(scratch->child_ended, NULL);
    scratch->locks = g_new(int, g_strv_length(scratch->worker_dirs));
    for (size_t i = 0; scratch->worker_dirs[i]; i++)
        scratch->locks[i] = -1;
    return scratch;
}

void scratch_keep_lock(struct scratch *scratch, unsigned disk, int lock)
{
    /* Keep the newest lock, because the folder may have been deleted and made again. */
    folder_unlock(scratch->locks[disk]);
    scratch->locks[disk] = lock;
}

void scratch_free(struct scratch *scratch)
{
    if (scratch->used)
        start_deleting(scratch, scratch->worker_dirs);
    reap_deleters(scratch, true);
    for (size_t i = 0; scratch->worker_dirs[i]; i++)
        folder_unlock(scratch->locks[i]);
    g_free(scratch->locks);
    event_free(scratch->child_ended);
    g_array_unref(scratch->deleters);
    g_hash_table_unref(scratch->apps);
    g_strfreev(scratch->worker_dirs);
    g_free(scratch);
}

GStrv scratch_add_executor(struct scratch *scratch, const char *app_id)
{
    struct app *app = g_hash_table_lookup(scratch->apps, app_id);
    if (!app) {
        app = g_new0(struct app, 1);
        app->dirs = name_folders(scratch->worker_dirs, "executor-");
        g_hash_table_insert(scratch->apps, g_strdup(app_id), app);
    }
    scratch->used = true;
    app->executors++;
    return app->dirs;
}

static void delete_if_done(struct scratch *scratch, const char *app_id, const struct app *app)
{
    if (!app->finished || app->executors > 0)
        return;
    start_deleting(scratch, app->dirs);
    g_hash_table_remove(scratch->apps, app_id);
}

void scratch_remove_executor(struct scratch *scratch, const char *app_id)
{
    struct app *app = g_hash_table_lookup(scratch->apps, app_id);
    app->executors--;
    delete_if_done(scratch, app_id, app);
}

void scratch_app_finished(struct scratch *scratch, const char *app_id)
{
    struct app *app = g_hash_table_lookup(scratch->apps, app_id);
    if (!app)
        return;
    app->finished = true;
    delete_if_done(scratch, app_id, app);
}
