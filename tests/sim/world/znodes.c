#include "world/znodes.h"

#include "base/collections.h"

/* What an op replaced, in case a later one of its multi fails. */
struct undo {
    enum zk_op_kind kind;
    struct znode *znode;
    GBytes *data;
};

static void znode_free(void *data)
{
    struct znode *znode = data;
    g_ptr_array_unref(znode->children);
    g_bytes_unref(znode->data);
    g_free(znode->path);
    g_free(znode);
}

static GBytes *data_of(const struct zk_op *op)
{
    return op->data ? g_bytes_ref(op->data) : g_bytes_new_static("", 0);
}

static struct znode *znode_new(struct znode *parent, char *path, GBytes *data)
{
    struct znode *znode = g_new(struct znode, 1);
    *znode = (struct znode){.path = path,
                            .name = parent ? path + strlen(parent->path) + 1 : path,
                            .data = data,
                            .parent = parent,
                            .children = g_ptr_array_new()};
    return znode;
}

void znodes_init(struct znodes *znodes)
{
    struct znode *root = znode_new(NULL, g_strdup(""), NULL);
    znodes->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, znode_free);
    g_hash_table_insert(znodes->by_path, root->path, root);
}

void znodes_clear(struct znodes *znodes)
{
    g_hash_table_unref(znodes->by_path);
}

struct znode *znodes_find(const struct znodes *znodes, const char *path)
{
    return g_hash_table_lookup(znodes->by_path, path);
}

static struct znode *find_parent(const struct znodes *znodes, const char *path)
{
    g_autofree char *folder = g_strndup(path, strrchr(path, '/') - path);
    return znodes_find(znodes, folder);
}

static void attach(struct znodes *znodes, struct znode *znode)
{
    g_hash_table_insert(znodes->by_path, znode->path, znode);
    g_ptr_array_add(znode->parent->children, znode);
}

static void detach(struct znodes *znodes, struct znode *znode)
{
    g_hash_table_steal(znodes->by_path, znode->path);
    g_ptr_array_remove_fast(znode->parent->children, znode);
}

enum zk_result znodes_try(const struct znodes *znodes, const struct zk_op *op)
{
    const struct znode *znode = znodes_find(znodes, op->path);
    if (op->kind == OP_CREATE || op->kind == OP_CREATE_EPHEMERAL_SEQUENTIAL) {
        if (znode)
            return RESULT_NODE_EXISTS;
        return find_parent(znodes, op->path) ? RESULT_OK : RESULT_NO_NODE;
    }
    if (!znode)
        return RESULT_NO_NODE;
    if (op->version != ANY_VERSION && op->version != znode->version)
        return RESULT_BAD_VERSION;
    return op->kind == OP_DELETE && znode->children->len > 0 ? RESULT_NOT_EMPTY : RESULT_OK;
}

static struct znode *create(struct znodes *znodes, const struct zk_op *op, const void *session)
{
    struct znode *parent = find_parent(znodes, op->path);
    bool in_line = op->kind == OP_CREATE_EPHEMERAL_SEQUENTIAL;
    char *path =
        in_line ? g_strdup_printf("%s%010u", op->path, parent->child_changes) : g_strdup(op->path);
    struct znode *znode = znode_new(parent, path, data_of(op));
    znode->session = in_line ? session : NULL;
    attach(znodes, znode);
    return znode;
}

static struct undo apply(struct znodes *znodes, const struct zk_op *op, const void *session)
{
    if (op->kind == OP_CREATE || op->kind == OP_CREATE_EPHEMERAL_SEQUENTIAL)
        return (struct undo){OP_CREATE, create(znodes, op, session), NULL};
    struct undo undo = {op->kind, znodes_find(znodes, op->path), NULL};
    if (op->kind == OP_DELETE) {
        detach(znodes, undo.znode);
    } else if (op->kind == OP_SET) {
        undo.data = undo.znode->data;
        undo.znode->data = data_of(op);
        undo.znode->version++;
    }
    return undo;
}

static void roll_back(struct znodes *znodes, const struct undo *undo)
{
    if (undo->kind == OP_CREATE) {
        detach(znodes, undo->znode);
        znode_free(undo->znode);
    } else if (undo->kind == OP_DELETE) {
        attach(znodes, undo->znode);
    } else if (undo->kind == OP_SET) {
        g_bytes_unref(undo->znode->data);
        undo->znode->data = undo->data;
        undo->znode->version--;
    }
}

static void confirm(const struct undo *undo)
{
    g_bytes_unref(undo->data);
    if (undo->kind == OP_CREATE || undo->kind == OP_DELETE)
        undo->znode->parent->child_changes++;
    if (undo->kind == OP_DELETE)
        znode_free(undo->znode);
}

struct zk_reply znodes_multi(struct znodes *znodes, GPtrArray *ops, const void *session)
{
    g_autofree struct undo *undos = g_new(struct undo, ops->len);
    for (unsigned i = 0; i < ops->len; i++) {
        enum zk_result result = znodes_try(znodes, ops->pdata[i]);
        if (result != RESULT_OK) {
            for (unsigned done = i; done-- > 0;)
                roll_back(znodes, &undos[done]);
            return (struct zk_reply){.result = result, .failed_op = i};
        }
        undos[i] = apply(znodes, ops->pdata[i], session);
    }
    for (unsigned i = 0; i < ops->len; i++)
        confirm(&undos[i]);
    return (struct zk_reply){.result = RESULT_OK};
}

void znodes_delete_ephemerals(struct znodes *znodes, const void *session)
{
    g_autoptr(GList) all = g_hash_table_get_values(znodes->by_path);
    for (GList *at = all; at; at = at->next) {
        struct znode *znode = at->data;
        if (znode->session == session) {
            detach(znodes, znode);
            confirm(&(struct undo){OP_DELETE, znode, NULL});
        }
    }
}
