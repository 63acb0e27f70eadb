/* ha.h - opens the persistence engine that spark.deploy.recoveryMode names, as Spark's
 * StandaloneRecoveryModeFactory does. */
#pragma once

#include "ha/common/persistence_engine.h"
#include "loop/loop.h"
#include "settings/settings.h"

struct engine_hook;

/* The engine joins the leader election at once, as the candidate @self. Only ZooKeeper's uses
 * @hook, which it borrows. */
struct persistence_engine *ha_open(struct loop *loop, const struct settings *settings,
                                   const Fs__Candidate *self, struct store_observer observer,
                                   struct engine_hook *hook, GError **error);

/* Returns all that is stored, as an array of struct record, without joining the election. It runs
 * @loop until it has them. ZooKeeper is read one znode at a time, so while a leader is writing, the
 * records may come from different commits. */
GPtrArray *ha_read(struct loop *loop, const struct settings *settings, GError **error);
