#include "ha/ha.h"

#include "base/error.h"
#include "ha/black_hole.h"
#include "ha/embedded/embedded.h"
#include "ha/zookeeper/reader.h"
#include "ha/zookeeper/zookeeper.h"

struct persistence_engine *ha_open(struct loop *loop, const struct settings *settings,
                                   const Fs__Candidate *self, struct store_observer observer,
                                   struct engine_hook *hook, GError **error)
{
    switch (settings->recovery_mode) {
    case RECOVERY_NONE:
        return black_hole_open(loop, self, observer);
    case RECOVERY_ZOOKEEPER:
        return zk_engine_open(loop, settings, self, observer, hook);
    case RECOVERY_FILESYSTEM:
    case RECOVERY_ROCKSDB:
        return embedded_open(loop, settings, self, observer, error);
    }
    g_assert_not_reached();
}

GPtrArray *ha_read(struct loop *loop, const struct settings *settings, GError **error)
{
    if (settings->recovery_mode == RECOVERY_NONE) {
        fail_with(error, "nothing is stored, since spark.deploy.recoveryMode is NONE");
        return NULL;
    }
    return settings->recovery_mode == RECOVERY_ZOOKEEPER ? zk_read_records(loop, settings, error)
                                                         : embedded_read_records(settings, error);
}
