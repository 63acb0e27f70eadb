/* seal.h - closes a store that was made without a secret, and says so if one is closed to us. */
#pragma once

#include <stdbool.h>
#include <zookeeper/zookeeper.h>

/* Works in the background, and gives up if the connection breaks. @root is closed last, so the
 * next try picks the work up. Without @has_secret it changes nothing. */
void zk_acl_restrict(zhandle_t *handle, const char *root, bool has_secret);
