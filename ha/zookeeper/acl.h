/* acl.h - protects a store that was created without a secret: each znode gets an ACL that admits
 * only masters with our secret. Also logs the reason when the store's ACL denies us access. */
#pragma once

#include <stdbool.h>
#include <zookeeper/zookeeper.h>

/* Works in the background, and stops if the connection breaks. @root's ACL is set last, so the next
 * call sees that the work is unfinished and repeats it. Without @has_secret it changes nothing. */
void zk_acl_restrict(zhandle_t *handle, const char *root, bool has_secret);
