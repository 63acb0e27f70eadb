/* embedded.h - the persistence engine for masters that share a host: a file lock elects the leader,
 * and SQLite stores the records. It serves the recovery modes FILESYSTEM and ROCKSDB.
 *
 * A commit blocks the loop until it is on disk. After any failure the master steps down and forgets
 * what was not committed, so the next leader starts from what is on disk. A file lock has no
 * timeout, so a frozen leader keeps the lead. */
#pragma once

#include "ha/common/persistence_engine.h"
#include "loop/loop.h"
#include "settings/settings.h"

struct persistence_engine *embedded_open(struct loop *loop, const struct settings *settings,
                                         const Fs__Candidate *candidate,
                                         struct store_observer observer, GError **error);

/* Returns an array of struct record. */
GPtrArray *embedded_read_records(const struct settings *settings, GError **error);
