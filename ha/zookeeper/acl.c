#include "ha/zookeeper/acl.h"

#include <glib.h>

/* One pass over the tree below the root. Each call in flight holds a reference to it. */
struct acl_walk {
    zhandle_t *handle;
    char *root;
    bool has_secret;
    unsigned unfinished; /* calls that have not succeeded */
};

struct visit {
    struct acl_walk *walk;
    char *path;
};

static void walk_clear(void *walk)
{
    g_free(((struct acl_walk *)walk)->root);
}

static struct visit *visit_new(struct acl_walk *walk, const char *path)
{
    walk->unfinished++;
    return g_memdup2(&(struct visit){g_rc_box_acquire(walk), g_strdup(path)}, sizeof(struct visit));
}

static void visit_free(const struct visit *visit)
{
    g_rc_box_release_full(visit->walk, walk_clear);
    g_free(visit->path);
    g_free((void *)visit);
}

/* If the client refuses a call, it never runs the callback that would free @visit. */
static void check_sent(int code, struct visit *visit)
{
    if (code != ZOK)
        visit_free(visit);
}

static void restrict_znode(struct acl_walk *walk, const char *path, void_completion_t done)
{
    struct visit *visit = visit_new(walk, path);
    check_sent(zoo_aset_acl(walk->handle, path, -1, &ZOO_CREATOR_ALL_ACL, done, visit), visit);
}

static void on_root_restricted(int code, const void *data)
{
    const struct visit *visit = data;
    if (code == ZOK)
        g_info("protected %s with an ACL that admits only masters with the secret", visit->path);
    else
        g_warning("cannot protect %s with an ACL: %s", visit->path, zerror(code));
    visit_free(visit);
}

static void on_visited(int code, const void *data)
{
    const struct visit *visit = data;
    if (code == ZNOAUTH)
        g_warning("cannot protect %s with an ACL: we may not change the ACL of %s",
                  visit->walk->root, visit->path);
    if ((code == ZOK || code == ZNONODE) && --visit->walk->unfinished == 0)
        restrict_znode(visit->walk, visit->walk->root, on_root_restricted);
    visit_free(visit);
}

static void restrict_children(struct acl_walk *walk, const char *path);

static void on_listed(int code, const struct String_vector *names, const void *data)
{
    const struct visit *visit = data;
    for (int i = 0; code == ZOK && i < names->count; i++) {
        g_autofree char *path = g_strconcat(visit->path, "/", names->data[i], NULL);
        restrict_znode(visit->walk, path, on_visited);
        restrict_children(visit->walk, path);
    }
    on_visited(code, visit);
}

static void restrict_children(struct acl_walk *walk, const char *path)
{
    struct visit *visit = visit_new(walk, path);
    check_sent(zoo_aget_children(walk->handle, path, 0, on_listed, visit), visit);
}

static bool is_open(const struct ACL_vector *acl)
{
    for (int i = 0; i < acl->count; i++) {
        if (g_str_equal(acl->data[i].id.scheme, "world"))
            return true;
    }
    return false;
}

static void on_root_read(int code, struct ACL_vector *acl, struct Stat *stat G_GNUC_UNUSED,
                         const void *data)
{
    const struct visit *visit = data;
    struct acl_walk *walk = visit->walk;
    walk->unfinished--;
    if (code == ZNOAUTH)
        g_warning("the ACL of %s denies access to this master, which %s", walk->root,
                  walk->has_secret ? "does not hold the secret that the store was created with"
                                   : "has no secret: see spark.authenticate");
    if (code == ZOK && walk->has_secret && is_open(acl))
        restrict_children(walk, walk->root);
    visit_free(visit);
}

void zk_acl_restrict(zhandle_t *handle, const char *root, bool has_secret)
{
    struct acl_walk *walk = g_rc_box_new(struct acl_walk);
    *walk = (struct acl_walk){handle, g_strdup(root), has_secret, 0};
    struct visit *visit = visit_new(walk, root);
    check_sent(zoo_aget_acl(handle, root, on_root_read, visit), visit);
    g_rc_box_release_full(walk, walk_clear);
}
