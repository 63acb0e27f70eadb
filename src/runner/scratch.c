#include "runner/scratch.h"

#include <signal.h>
#include <unistd.h>

#include "runner/child.h"
#include "runner/descriptors.h"
#include "runner/folder.h"

struct scratch {
    GStrv local_dirs;
    char *name; /* of the worker's folder in each of those */

    /* Maps each such folder that may exist to its lock, which is -1 until a shepherd sends it. */
    GHashTable *worker_dirs;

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

static void unlock(void *lock)
{
    folder_unlock(GPOINTER_TO_INT(lock));
}

static char *unique_name(const char *prefix)
{
    g_autofree char *uuid = g_uuid_string_random();
    return g_strconcat(prefix, uuid, NULL);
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
    struct scratch *scratch = g_new(struct scratch, 1);
    *scratch = (struct scratch){
        .local_dirs = g_strsplit(local_dirs, ",", -1),
        .name = unique_name(SCRATCH_PREFIX),
        .worker_dirs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, unlock),
        .apps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, app_free),
        .deleters = g_array_new(FALSE, FALSE, sizeof(pid_t)),
        .child_ended = evsignal_new(base, SIGCHLD, on_child_ended, scratch),
    };
    evsignal_add(scratch->child_ended, NULL);
    return scratch;
}

void scratch_keep_lock(struct scratch *scratch, const char *app_id, unsigned disk, int lock)
{
    /* Keep the newest lock, because the folder may have been deleted and made again. */
    const struct app *app = g_hash_table_lookup(scratch->apps, app_id);
    g_hash_table_insert(scratch->worker_dirs, g_path_get_dirname(app->dirs[disk]),
                        GINT_TO_POINTER(lock));
}

void scratch_free(struct scratch *scratch, bool delete_folders)
{
    g_autofree void **worker_dirs = g_hash_table_get_keys_as_array(scratch->worker_dirs, NULL);
    if (delete_folders && *worker_dirs)
        start_deleting(scratch, (char **)worker_dirs);
    reap_deleters(scratch, delete_folders);
    event_free(scratch->child_ended);
    g_array_unref(scratch->deleters);
    g_hash_table_unref(scratch->apps);
    g_hash_table_unref(scratch->worker_dirs);
    g_free(scratch->name);
    g_strfreev(scratch->local_dirs);
    g_free(scratch);
}

/* Takes ownership of @dirs. */
static struct app *add_app(struct scratch *scratch, const char *id, GStrv dirs)
{
    struct app *app = g_new(struct app, 1);
    *app = (struct app){.dirs = dirs};
    g_hash_table_insert(scratch->apps, g_strdup(id), app);
    for (char **dir = dirs; *dir; dir++) {
        g_autofree char *parent = g_path_get_dirname(*dir);
        if (!g_hash_table_contains(scratch->worker_dirs, parent))
            g_hash_table_insert(scratch->worker_dirs, g_strdup(parent), GINT_TO_POINTER(-1));
    }
    return app;
}

static GStrv name_app_dirs(const struct scratch *scratch)
{
    g_autoptr(GStrvBuilder) dirs = g_strv_builder_new();
    for (char **local_dir = scratch->local_dirs; *local_dir; local_dir++) {
        g_autofree char *name = unique_name("executor-");
        g_autofree char *path = g_build_filename(*local_dir, scratch->name, name, NULL);
        g_strv_builder_add(dirs, path);
    }
    return g_strv_builder_end(dirs);
}

GStrv scratch_add_executor(struct scratch *scratch, const char *app_id)
{
    struct app *app = g_hash_table_lookup(scratch->apps, app_id);
    if (!app)
        app = add_app(scratch, app_id, name_app_dirs(scratch));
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

/* ---- The handover ---- */

static ProtobufCBinaryData path_to_bytes(char *path)
{
    return (ProtobufCBinaryData){strlen(path), (uint8_t *)path};
}

static char *path_from_bytes(ProtobufCBinaryData bytes)
{
    return g_strndup((char *)bytes.data, bytes.len);
}

Fs__SavedScratch *scratch_save(const struct scratch *scratch, GArray *descriptors)
{
    GHashTableIter at;
    void *key;
    void *value;
    g_autoptr(GPtrArray) locks = g_ptr_array_new_with_free_func(pb_free);
    for (g_hash_table_iter_init(&at, scratch->worker_dirs);
         g_hash_table_iter_next(&at, &key, &value);) {
        int lock = GPOINTER_TO_INT(value);
        if (lock >= 0)
            g_ptr_array_add(locks, pb_copy(PB(SavedScratchLock, .folder = path_to_bytes(key),
                                              .lock = descriptors_add(descriptors, lock))));
    }
    g_autoptr(GPtrArray) apps = g_ptr_array_new_with_free_func(pb_free);
    for (g_hash_table_iter_init(&at, scratch->apps); g_hash_table_iter_next(&at, &key, &value);) {
        const struct app *app = value;
        g_autofree char *folders = g_strjoinv(",", app->dirs);
        g_ptr_array_add(apps, pb_copy(PB(SavedScratchApp, .id = key, .finished = app->finished,
                                         .folders = path_to_bytes(folders))));
    }
    return pb_copy(
        PB(SavedScratch, .name = scratch->name, PB_ARRAY(locks, locks), PB_ARRAY(apps, apps)));
}

void scratch_adopt(struct scratch *scratch, const Fs__SavedScratch *saved, GArray *descriptors)
{
    g_free(scratch->name);
    scratch->name = g_strdup(saved->name);
    for (size_t i = 0; i < saved->n_locks; i++) {
        int lock = descriptors_steal(descriptors, saved->locks[i]->lock);
        g_hash_table_insert(scratch->worker_dirs, path_from_bytes(saved->locks[i]->folder),
                            GINT_TO_POINTER(lock));
    }
    for (size_t i = 0; i < saved->n_apps; i++) {
        g_autofree char *folders = path_from_bytes(saved->apps[i]->folders);
        add_app(scratch, saved->apps[i]->id, g_strsplit(folders, ",", -1));
    }
}
