/* request.h - one call, made through the ZooKeeper C client. */
#pragma once

#include <zookeeper/zookeeper.h>

#include "ha/zookeeper/call.h"

typedef void zk_request_fn(void *context, struct zk_call *call, const struct zk_reply *reply);

/* Calls @done exactly once. If @handle is NULL or not connected, it does so before it returns, with
 * RESULT_UNKNOWN. New znodes get @acl. */
void zk_request_send(zhandle_t *handle, const struct ACL_vector *acl, struct zk_call *call,
                     zk_request_fn *done, void *context);
