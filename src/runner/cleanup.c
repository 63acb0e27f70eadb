#include "runner/cleanup.h"

#include <fts.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/collections.h"
#include "runner/folder.h"
#include "runner/memfd.h"
#include "runner/scratch.h"

#define WIRE_TYPE "(" PACKED_SETTINGS "as)"
#define FIELDS "(@" PACKED_SETTINGS "^as)"

/* An app's or a driver's folder. */
struct app_dir {
    char *path;
    int64_t bytes;
    int64_t changed_ms;
    bool has_logs;
    bool active;
};

static void app_dir_free(void *data)
{
    struct app_dir *app_dir = data;
    g_free(app_dir->path);
    g_free(app_dir);
}

static void delete_by_prefix(const char *root, const char *prefix)
{
    g_autoptr(GDir) listing = g_dir_open(root, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(root, name, NULL);
        if (g_str_has_prefix(name, prefix) && folder_delete_unless_locked(path))
            g_info("deleted %s, which was left behind by a dead worker", path);
    }
}

void cleanup_scratch_dirs(const char *local_dirs)
{
    g_auto(GStrv) roots = g_strsplit(local_dirs, ",", -1);
    for (char **root = roots; *root; root++) {
        delete_by_prefix(*root, TRASH_PREFIX);
        delete_by_prefix(*root, SCRATCH_PREFIX);
    }
}

/* Whether @entry is DRIVER/stderr or APP/NUMBER/stderr. */
static bool is_log(const FTSENT *entry)
{
    const FTSENT *folder = entry->fts_parent;
    return g_str_equal(entry->fts_name, "stderr") &&
           (entry->fts_level == 1 ||
            (entry->fts_level == 2 &&
             strspn(folder->fts_name, G_CSET_DIGITS) == folder->fts_namelen));
}

static void measure(struct app_dir *app_dir)
{
    FTS *walk =
        fts_open((char *[]){app_dir->path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    if (!walk)
        return;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DP || entry->fts_info == FTS_NS || entry->fts_info == FTS_ERR)
            continue;
        const struct stat *file = entry->fts_statp;
        app_dir->bytes += file->st_blocks * S_BLKSIZE;
        app_dir->changed_ms =
            MAX(app_dir->changed_ms, file->st_mtim.tv_sec * 1000 + file->st_mtim.tv_nsec / 1000000);
        app_dir->has_logs |= is_log(entry);
    }
    fts_close(walk);
}

static int compare_ages(const void *a, const void *b)
{
    return COMPARE((*(struct app_dir *const *)a)->changed_ms,
                   (*(struct app_dir *const *)b)->changed_ms);
}

/* Lists the folders that a worker made, oldest first. Active ones are never deleted, so they are
 * measured and listed only if there is a size limit for them to count towards. */
static GPtrArray *list_app_dirs(const struct settings *settings, const char *const *active_ids)
{
    GPtrArray *app_dirs = g_ptr_array_new_with_free_func(app_dir_free);
    g_autoptr(GDir) listing = g_dir_open(settings->work_dir, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        struct app_dir *app_dir = g_new(struct app_dir, 1);
        *app_dir = (struct app_dir){
            .path = g_build_filename(settings->work_dir, name, NULL),
            .active = g_strv_contains(active_ids, name),
        };
        if (!app_dir->active || settings->work_dir_max_bytes)
            measure(app_dir);
        if (app_dir->has_logs)
            g_ptr_array_add(app_dirs, app_dir);
        else
            app_dir_free(app_dir);
    }
    g_ptr_array_sort(app_dirs, compare_ages);
    return app_dirs;
}

static void cleanup_work_dir(const struct settings *settings, const char *const *active_ids)
{
    delete_by_prefix(settings->work_dir, TRASH_PREFIX);
    g_autoptr(GPtrArray) app_dirs = list_app_dirs(settings, active_ids);
    int64_t total = 0;
    FOR_EACH_VALUE (struct app_dir, app_dir, app_dirs)
        total += app_dir->bytes;

    int64_t now_ms = g_get_real_time() / 1000;
    FOR_EACH_VALUE (struct app_dir, app_dir, app_dirs) {
        bool old =
            settings->cleanup_by_age && now_ms - app_dir->changed_ms > settings->cleanup_age_ms;
        bool over_limit = settings->work_dir_max_bytes && total > settings->work_dir_max_bytes;
        if (app_dir->active || !(old || over_limit) || !folder_delete_unless_locked(app_dir->path))
            continue;
        total -= app_dir->bytes;
        g_info("deleted %s (%" PRId64 " bytes), because %s", app_dir->path, app_dir->bytes,
               old ? "it is old" : "the work folder is over its size limit");
    }
}

int cleanup_write_input(const struct settings *settings, char **active_ids, GError **error)
{
    return memfd_from_variant(g_variant_new(FIELDS, settings_pack(settings), active_ids), error);
}

int cleanup_main(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GVariant) input = memfd_read_variant(STDIN_FILENO, WIRE_TYPE, &error);
    g_autoptr(GVariant) packed = NULL;
    g_auto(GStrv) active_ids = NULL;
    if (input)
        g_variant_get(input, FIELDS, &packed, &active_ids);
    g_autoptr(Settings) settings = input ? settings_unpack(packed, &error) : NULL;
    if (!settings) {
        g_warning("cannot clean up: %s", error->message);
        return EXIT_FAILURE;
    }
    cleanup_scratch_dirs(settings->local_dirs);
    if (settings->cleanup_by_age || settings->work_dir_max_bytes)
        cleanup_work_dir(settings, (const char *const *)active_ids);
    return EXIT_SUCCESS;
}
