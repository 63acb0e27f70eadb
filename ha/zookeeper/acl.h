/* acl.h - a master's credentials for ZooKeeper, and the ACL that admits only holders of its
 * secrets.
 *
 * Any master with a secret closes a store that is open to all. Otherwise only the leader changes
 * ACLs, to match its own secrets, so a standby with a wrong one cannot lock the others out. */
#pragma once

#include <zookeeper/zookeeper.h>

#include "base/keyring.h"

struct zk_acl;

/* Borrows both arguments. */
struct zk_acl *zk_acl_new(const char *root, const struct keyring *keyring);
void zk_acl_free(struct zk_acl *acl);

/* Sends our ZooKeeper credentials. Call it for each new handle. */
void zk_acl_log_in(const struct zk_acl *acl, zhandle_t *handle);

/* Call this when the keyring may have changed. Returns whether it has. @handle may be NULL. */
bool zk_acl_reload(struct zk_acl *acl, zhandle_t *handle);

const struct ACL_vector *zk_acl_for_new_znodes(const struct zk_acl *acl);

/* Reads the root's ACL, and logs the reason if it denies us access. If it is not as it should be,
 * sets the ACL of every znode, in the background. That stops if the connection breaks. The root
 * comes last, so the next check sees that the work is unfinished and repeats it. */
void zk_acl_check(struct zk_acl *acl, zhandle_t *handle, bool leads);

/* Abandons what zk_acl_check() has begun. */
void zk_acl_stop(struct zk_acl *acl);
