#include "ha/embedded/lock_election.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "base/error.h"

/* A file that is locked for as long as it is open. */
struct lock {
    char *path; /* NULL unless it is held */
    int fd;
};

struct lock_election {
    Fs__Candidate *self;
    char *folder;
    char *nodes_folder;
    uint32_t attempt;
    struct lock node;
    struct lock leader;

    char *last_names; /* the file names at the last poll, joined */
    struct candidates candidates;
};

/* If another process has the lock, this returns true and leaves @lock->path NULL. */
static bool lock_try(struct lock *lock, const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_with_errno(error, "cannot open %s", path);
    if (fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0) {
        *lock = (struct lock){g_steal_pointer(&path), fd};
        return true;
    }
    bool taken = errno == EAGAIN || fail_with_errno(error, "cannot lock %s", path);
    close(fd);
    return taken;
}

static bool lock_check(const struct lock *lock, GError **error)
{
    struct stat held;
    struct stat named;
    return !lock->path ||
           (fstat(lock->fd, &held) == 0 && stat(lock->path, &named) == 0 &&
            held.st_dev == named.st_dev && held.st_ino == named.st_ino) ||
           fail_with(error, "%s has been removed or replaced", lock->path);
}

static void lock_release(struct lock *lock)
{
    if (lock->path)
        close(lock->fd);
    g_clear_pointer(&lock->path, g_free);
}

static bool is_abandoned(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct flock lock = {.l_type = F_RDLCK};
    bool unlocked = fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
    close(fd);
    return unlocked;
}

static bool rename_node(struct lock_election *election, int64_t sequence, GError **error)
{
    g_autofree char *prefix = candidates_node_prefix(election->self, election->attempt);
    char *path =
        g_strdup_printf("%s/%s%" G_GINT64_FORMAT, election->nodes_folder, prefix, sequence);
    if (rename(election->node.path, path) != 0) {
        fail_with_errno(error, "cannot join the election in %s", election->nodes_folder);
        g_free(path);
        return false;
    }
    g_free(election->node.path);
    election->node.path = path;
    return true;
}

struct lock_election *lock_election_new(const char *folder, const Fs__Candidate *self)
{
    struct lock_election *election = g_new(struct lock_election, 1);
    *election = (struct lock_election){
        .self = pb_copy(self),
        .folder = g_strdup(folder),
        .nodes_folder = g_build_filename(folder, "election", NULL),
    };
    candidates_init(&election->candidates);
    return election;
}

void lock_election_free(struct lock_election *election)
{
    lock_election_leave(election);
    candidates_clear(&election->candidates);
    g_free(election->last_names);
    g_free(election->nodes_folder);
    g_free(election->folder);
    pb_free(election->self);
    g_free(election);
}

bool lock_election_join(struct lock_election *election, GError **error)
{
    if (election->node.path)
        return lock_check(&election->leader, error) && lock_check(&election->node, error);
    if (g_mkdir_with_parents(election->nodes_folder, 0700) != 0)
        return fail_with_errno(error, "cannot create the folder %s", election->nodes_folder);
    /* Other masters remove unlocked files in `election/`, so we lock ours before moving it in. */
    g_autofree char *name =
        g_strdup_printf("arriving-%" G_GUINT64_FORMAT, election->self->process_id);
    if (!lock_try(&election->node, election->folder, name, error))
        return false;
    return election->node.path ? rename_node(election, g_get_monotonic_time(), error)
                               : fail_with(error, "%s/%s is locked", election->folder, name);
}

bool lock_election_try_to_lead(struct lock_election *election, bool *won, GError **error)
{
    if (!lock_try(&election->leader, election->folder, "leader", error))
        return false;
    *won = election->leader.path != NULL;
    return !*won || rename_node(election, 0, error);
}

void lock_election_leave(struct lock_election *election)
{
    if (election->node.path)
        unlink(election->node.path);
    lock_release(&election->node);
    lock_release(&election->leader);
    election->attempt++;
}

const struct candidates *lock_election_poll(struct lock_election *election, bool *master_joined)
{
    g_autoptr(GStrvBuilder) present = g_strv_builder_new();
    g_autoptr(GDir) folder = g_dir_open(election->nodes_folder, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(election->nodes_folder, name, NULL);
        if (is_abandoned(path))
            unlink(path);
        else
            g_strv_builder_add(present, name);
    }
    g_auto(GStrv) names = g_strv_builder_end(present);
    g_autofree char *before = election->last_names;
    election->last_names = g_strjoinv("/", names);
    if (g_strcmp0(before, election->last_names) == 0)
        return NULL;
    *master_joined = candidates_update(&election->candidates, names, g_strv_length(names),
                                       election->self->process_id);
    return &election->candidates;
}
