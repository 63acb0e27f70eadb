#include "runner/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <sys/statvfs.h>

#include "base/error.h"
#include "runner/child.h"

bool folder_make(const char *path, int mode, GError **error)
{
    return g_mkdir_with_parents(path, mode) == 0 ||
           fail_with_errno(error, "cannot create the folder %s", path);
}

/* Creating folders and empty files is no test, because that can succeed on a full disk. */
static bool has_free_space(const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) != 0 ||
        ((disk.f_blocks == 0 || disk.f_bavail > 0) && (disk.f_files == 0 || disk.f_favail > 0)))
        return true;
    errno = ENOSPC;
    return false;
}

bool folder_make_writable(const char *path, int mode, GError **error)
{
    return folder_make(path, mode, error) &&
           ((access(path, W_OK | X_OK) == 0 && has_free_space(path)) ||
            fail_with_errno(error, "cannot write in %s", path));
}

static bool folder_is_at(int lock, const char *path)
{
    struct stat held;
    struct stat named;
    return fstat(lock, &held) == 0 && stat(path, &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

int folder_lock(const char *path, int mode, GError **error)
{
    /* A clean-up may delete the folder before we have locked it. In that case, make it again. */
    while (folder_make(path, mode, error)) {
        int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd < 0 && errno != ENOENT) {
            fail_with_errno(error, "cannot open the folder %s", path);
            break;
        }
        if (fd < 0)
            continue;
        /* This fails on a file system without locks. That is safe, since a clean-up cannot get its
         * own lock there either, and so deletes nothing. */
        TEMP_FAILURE_RETRY(flock(fd, LOCK_SH));
        if (folder_is_at(fd, path))
            return fd;
        close(fd);
    }
    return -1;
}

void folder_unlock(int lock)
{
    if (lock >= 0)
        close(lock);
}

GStrv folder_removal_command(char *const *paths)
{
    /* rm alone cannot empty a folder that a program has made read-only. */
    static const char script[] =
        "PATH=/usr/bin:/bin\n"
        "find \"$@\" -xdev -type d ! -perm -u=rwx -exec chmod u+rwx {} ';' 2>/dev/null\n"
        "exec rm -rf --one-file-system -- \"$@\"";
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_strv_builder_add_many(argv, "/bin/sh", "-c", script, "sh", NULL);
    g_strv_builder_addv(argv, (const char **)paths);
    return g_strv_builder_end(argv);
}

static bool remove_tree(const char *path)
{
    g_auto(GStrv) argv = folder_removal_command((char *[]){(char *)path, NULL});
    g_autofree char *error_output = NULL;
    g_autoptr(GError) error = NULL;
    int status;
    bool ran =
        g_spawn_sync(NULL, argv, NULL, G_SPAWN_STDOUT_TO_DEV_NULL, child_setup,
                     &(struct child_options){getpid(), -1}, NULL, &error_output, &status, &error);
    if (ran && status == 0)
        return true;
    const char *reason = ran ? error_output : error->message;
    g_warning("%s is left behind: %.*s", path, (int)strcspn(reason, "\n"), reason);
    return false;
}

/* On a full disk the rename may fail. The folder is then deleted under its own name. */
static bool rename_and_remove(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *uuid = g_uuid_string_random();
    g_autofree char *trash = g_strconcat(parent, "/" TRASH_PREFIX, uuid, NULL);
    return remove_tree(rename(path, trash) == 0 ? trash : path);
}

bool folder_delete_unless_locked(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat folder;
    bool deleted = fstat(fd, &folder) == 0 && folder.st_uid == geteuid() &&
                   flock(fd, LOCK_EX | LOCK_NB) == 0 && folder_is_at(fd, path) &&
                   rename_and_remove(path);
    close(fd);
    return deleted;
}
