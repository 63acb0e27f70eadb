#include "ha/zookeeper/acl.h"

#include "auth/secret.h"
#include "base/collections.h"

#define OUR_PREFIX ZOOKEEPER_USER ":"

enum {
    SHA1_SIZE = 20,
    /* The leader's commits queue behind these calls, so there must never be many. */
    MAX_IN_FLIGHT = 64,
};

struct zk_acl {
    const char *root;
    const struct keyring *keyring;
    secret_id ids[MAX_SECRETS]; /* the keyring's, as of the last reload */

    /* Those of every secret that we have held. A session cannot take any back, and the old ones
     * may still be needed to replace an ACL. */
    GPtrArray *credentials;

    /* An ACL with the digests of the keyring's secrets alone. We compute them as a server does by
     * default, and so use them only once we have seen the server agree. */
    struct ACL entries[MAX_SECRETS];
    struct ACL_vector exact;
    bool server_agrees;

    bool outdated; /* some znodes may lack our ACL, whatever the root's says */
    struct walk *walk;
};

/* One pass over the store. Each call in flight holds a reference to it. */
struct walk {
    struct zk_acl *acl; /* NULL once it is abandoned */
    zhandle_t *handle;
    bool leads;
    GQueue paths; /* that are yet to be visited */
    unsigned in_flight;
};

struct visit {
    struct walk *walk;
    char *path;
};

/* ---- Credentials ---- */

static char *digest_of(const char *credentials)
{
    uint8_t hash[SHA1_SIZE];
    g_autoptr(GChecksum) sha1 = g_checksum_new(G_CHECKSUM_SHA1);
    g_checksum_update(sha1, (const guchar *)credentials, -1);
    g_checksum_get_digest(sha1, hash, &(gsize){sizeof hash});
    g_autofree char *encoded = g_base64_encode(hash, sizeof hash);
    return g_strconcat(OUR_PREFIX, encoded, NULL);
}

static void present(zhandle_t *handle, const char *credentials)
{
    zoo_add_auth(handle, "digest", credentials, (int)strlen(credentials), NULL, NULL);
}

void zk_acl_log_in(const struct zk_acl *acl, zhandle_t *handle)
{
    FOR_EACH_VALUE (char, credentials, acl->credentials)
        present(handle, credentials);
}

static void clear_entries(struct zk_acl *acl)
{
    while (acl->exact.count > 0)
        g_free(acl->entries[--acl->exact.count].id.id);
}

bool zk_acl_reload(struct zk_acl *acl, zhandle_t *handle)
{
    if (memcmp(acl->ids, acl->keyring->ids, sizeof acl->ids) == 0)
        return false;
    memcpy(acl->ids, acl->keyring->ids, sizeof acl->ids);
    zk_acl_stop(acl);
    acl->outdated = true;
    clear_entries(acl);
    for (size_t i = 0; i < acl->keyring->count; i++) {
        g_autofree char *password = secret_zookeeper_password(acl->keyring->secrets[i]);
        g_autofree char *credentials = g_strconcat(OUR_PREFIX, password, NULL);
        acl->entries[acl->exact.count++] =
            (struct ACL){ZOO_PERM_ALL, {"digest", digest_of(credentials)}};
        if (g_ptr_array_find_with_equal_func(acl->credentials, credentials, g_str_equal, NULL))
            continue;
        if (handle)
            present(handle, credentials);
        g_ptr_array_add(acl->credentials, g_steal_pointer(&credentials));
    }
    return true;
}

static bool has_dropped_secrets(const struct zk_acl *acl)
{
    return acl->credentials->len > acl->keyring->count;
}

/* ZOO_CREATOR_ALL_ACL stands for all the credentials that the session has presented. */
const struct ACL_vector *zk_acl_for_new_znodes(const struct zk_acl *acl)
{
    if (acl->keyring->count == 0)
        return &ZOO_OPEN_ACL_UNSAFE;
    return has_dropped_secrets(acl) && acl->server_agrees ? &acl->exact : &ZOO_CREATOR_ALL_ACL;
}

struct zk_acl *zk_acl_new(const char *root, const struct keyring *keyring)
{
    struct zk_acl *acl = g_new(struct zk_acl, 1);
    *acl = (struct zk_acl){.root = root,
                           .keyring = keyring,
                           .credentials = g_ptr_array_new_with_free_func(g_free),
                           .exact.data = acl->entries};
    zk_acl_reload(acl, NULL);
    acl->outdated = keyring->count > 1;
    return acl;
}

void zk_acl_free(struct zk_acl *acl)
{
    zk_acl_stop(acl);
    clear_entries(acl);
    g_ptr_array_unref(acl->credentials);
    g_free(acl);
}

/* ---- What an ACL says ---- */

static bool is_open(const struct ACL_vector *found)
{
    for (int i = 0; i < found->count; i++) {
        if (g_str_equal(found->data[i].id.scheme, "world"))
            return true;
    }
    return false;
}

static size_t count_secrets(const struct ACL_vector *found)
{
    size_t count = 0;
    for (int i = 0; i < found->count; i++)
        count += g_str_has_prefix(found->data[i].id.id, OUR_PREFIX);
    return count;
}

static bool has_digest_of_ours(const struct zk_acl *acl, const struct ACL_vector *found)
{
    FOR_EACH_VALUE (char, credentials, acl->credentials) {
        g_autofree char *digest = digest_of(credentials);
        for (int i = 0; i < found->count; i++) {
            if (g_str_equal(found->data[i].id.id, digest))
                return true;
        }
    }
    return false;
}

/* ---- The walk ---- */

static void walk_clear(void *walk)
{
    g_queue_clear_full(&((struct walk *)walk)->paths, g_free);
}

void zk_acl_stop(struct zk_acl *acl)
{
    if (!acl->walk)
        return;
    acl->walk->acl = NULL;
    g_rc_box_release_full(g_steal_pointer(&acl->walk), walk_clear);
}

static struct visit *visit_new(struct walk *walk, const char *path)
{
    walk->in_flight++;
    return g_memdup2(&(struct visit){g_rc_box_acquire(walk), g_strdup(path)}, sizeof(struct visit));
}

static void visit_free(const struct visit *visit)
{
    g_rc_box_release_full(visit->walk, walk_clear);
    g_free(visit->path);
    g_free((void *)visit);
}

/* If the client refuses a call, it never runs the callback that would free @visit. The call then
 * stays counted as in flight, so the walk never reaches the root. */
static void check_sent(int code, struct visit *visit)
{
    if (code != ZOK)
        visit_free(visit);
}

static void set_acl(struct walk *walk, const char *path, void_completion_t done)
{
    struct visit *visit = visit_new(walk, path);
    struct ACL_vector *wanted = (struct ACL_vector *)zk_acl_for_new_znodes(walk->acl);
    check_sent(zoo_aset_acl(walk->handle, path, -1, wanted, done, visit), visit);
}

static void get_acl(struct walk *walk, const char *path, acl_completion_t done)
{
    struct visit *visit = visit_new(walk, path);
    check_sent(zoo_aget_acl(walk->handle, path, done, visit), visit);
}

static void on_root_set(int code, const void *data)
{
    const struct visit *visit = data;
    struct zk_acl *acl = visit->walk->acl;
    if (acl && code != ZOK) {
        g_warning("cannot protect %s with an ACL: %s", acl->root, zerror(code));
    } else if (acl && has_dropped_secrets(acl) && !acl->server_agrees) {
        g_warning("the ACL of %s admits a dropped secret until this master is restarted, because "
                  "ZooKeeper's digests are not SHA-1",
                  acl->root);
    } else if (acl) {
        acl->outdated = false;
        g_info("protected %s with an ACL that admits only masters with %s", acl->root,
               acl->keyring->count > 1 ? "the main secret or an accepted one" : "the secret");
    }
    visit_free(visit);
}

static void on_listed(int code, const struct String_vector *names, const void *data);

static void list_children(struct walk *walk, const char *path)
{
    struct visit *visit = visit_new(walk, path);
    check_sent(zoo_aget_children(walk->handle, path, 0, on_listed, visit), visit);
}

static void on_visited(int code, const void *data)
{
    const struct visit *visit = data;
    struct walk *walk = visit->walk;
    walk->in_flight--;
    if (walk->acl && code == ZNOAUTH)
        g_warning("cannot protect %s with an ACL: we may not change the ACL of %s", walk->acl->root,
                  visit->path);
    if (walk->acl && code != ZOK && code != ZNONODE)
        zk_acl_stop(walk->acl);
    while (walk->acl && walk->in_flight < MAX_IN_FLIGHT && walk->paths.length > 0) {
        g_autofree char *path = g_queue_pop_head(&walk->paths);
        set_acl(walk, path, on_visited);
        list_children(walk, path);
    }
    if (walk->acl && walk->in_flight == 0)
        set_acl(walk, walk->acl->root, on_root_set);
    visit_free(visit);
}

static void on_listed(int code, const struct String_vector *names, const void *data)
{
    const struct visit *visit = data;
    for (int i = 0; code == ZOK && i < names->count; i++)
        g_queue_push_tail(&visit->walk->paths, g_strconcat(visit->path, "/", names->data[i], NULL));
    on_visited(code, visit);
}

/* A parent of the root is ours to change if a master made it, and so left only our entries. */
static void on_parent_read(int code, struct ACL_vector *found, struct Stat *stat G_GNUC_UNUSED,
                           const void *data)
{
    const struct visit *visit = data;
    if (visit->walk->acl && code == ZOK && count_secrets(found) == (size_t)found->count)
        set_acl(visit->walk, visit->path, on_visited);
    on_visited(code == ZNOAUTH ? ZOK : code, visit);
}

static void visit_all(struct walk *walk)
{
    const char *root = walk->acl->root;
    for (const char *slash = root; (slash = strchr(slash + 1, '/'));) {
        g_autofree char *parent = g_strndup(root, slash - root);
        get_acl(walk, parent, on_parent_read);
    }
    list_children(walk, root);
}

static void on_root_read(int code, struct ACL_vector *found, struct Stat *stat G_GNUC_UNUSED,
                         const void *data)
{
    const struct visit *visit = data;
    struct walk *walk = visit->walk;
    struct zk_acl *acl = walk->acl;
    walk->in_flight--;
    if (acl && code == ZNOAUTH)
        g_warning("the ACL of %s denies access to this master, which %s", acl->root,
                  acl->keyring->count > 0 ? "does not hold the secret that protects the store"
                                          : "has no secret: see spark.authenticate");
    if (acl && code == ZOK && acl->keyring->count > 0) {
        size_t secrets = count_secrets(found);
        bool differs = secrets > 0 && (acl->outdated || secrets != acl->keyring->count);
        acl->server_agrees |= has_digest_of_ours(acl, found);
        if (is_open(found) || (walk->leads && differs))
            visit_all(walk);
    }
    visit_free(visit);
}

void zk_acl_check(struct zk_acl *acl, zhandle_t *handle, bool leads)
{
    zk_acl_stop(acl);
    acl->walk = g_rc_box_new(struct walk);
    *acl->walk = (struct walk){.acl = acl, .handle = handle, .leads = leads};
    get_acl(acl->walk, acl->root, on_root_read);
}
