#include "ha/zookeeper/call.h"

void zk_call_free(struct zk_call *call)
{
    g_free(call->path);
    g_clear_pointer(&call->ops, g_ptr_array_unref);
    g_free(call);
}

static void op_free(void *data)
{
    struct zk_op *op = data;
    g_free(op->path);
    g_bytes_unref(op->data);
    g_free(op);
}

GPtrArray *zk_ops_new(void)
{
    return g_ptr_array_new_with_free_func(op_free);
}

void zk_ops_add(GPtrArray *ops, enum zk_op_kind kind, char *path, int32_t version, GBytes *data)
{
    struct zk_op *op = g_new(struct zk_op, 1);
    *op = (struct zk_op){kind, path, version, data ? g_bytes_ref(data) : NULL, false};
    g_ptr_array_add(ops, op);
}

const char *zk_result_text(enum zk_result result)
{
    static const char *const texts[] = {
        [RESULT_OK] = "done",
        [RESULT_UNKNOWN] = "the connection broke",
        [RESULT_NO_NODE] = "no such znode",
        [RESULT_NODE_EXISTS] = "the znode exists",
        [RESULT_BAD_VERSION] = "someone else has changed it",
        [RESULT_NOT_EMPTY] = "the znode has children",
        [RESULT_DENIED] = "ZooKeeper does not allow it",
    };
    return texts[result];
}
