/* rig.h - masters' engines on the simulation's tree of znodes. A test decides when time passes, and
 * which calls fail. Each test begins with an empty tree and no master. */
#pragma once

#include "ha/zookeeper/engine.h"
#include "observer.h"
#include "world/znodes.h"

#define ROOT "/spark/firesteel"

enum {
    TIMEOUT_MS = 6000,
    LEADER_TIMEOUT_MS = 500,
    BATCH_SIZE = 200, /* two small records */
    IDS_PER_STEP = 20,
};

struct master {
    struct rig *rig;
    struct engine *engine;
    struct observer seen;
    uint64_t process_id;
    GQueue calls;
    bool cut_off;          /* its calls wait, and its watch does not fire */
    unsigned record_reads; /* of apps and workers */
    bool watching;
    uint32_t changes_seen;
};

struct rig {
    struct znodes znodes;
    struct master masters[4];
    unsigned count;
    int64_t now_ms;
    int64_t leader_timeout_ms; /* of the masters added from now on */
    struct engine_hook *hook;  /* of the next master to be added */
    const char *denied;        /* an ACL denies every call on a path that starts with this */
    unsigned warnings;
};

int rig_set_up(void **state);
int rig_tear_down(void **state);

#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

/* Returns a connected master whose first call has not been answered yet. */
struct master *add_master(struct rig *rig, const char *address);

/* These add a master, run(), and check what it has become. */
struct master *start_leader(struct rig *rig);
struct master *start_standby(struct rig *rig);

/* Answers calls and fires watches until there are no more. */
void run(struct rig *rig);

/* Wakes each engine at each of its deadlines, and runs. */
void pass_time(struct rig *rig, int64_t ms);

/* Answers the master's calls until the next one reads or writes a path that starts with @path. */
void run_until_call(struct master *master, const char *path);

/* Fires the master's watch, or else answers its next call. Returns false if there is neither. */
bool deliver(struct master *master);

/* These fail the master's next call with RESULT_UNKNOWN. Only the second applies it first. */
void lose_request(struct master *master);
void lose_reply(struct master *master);

/* These tell the engine something, and answer none of its calls. */
void tell_session(struct master *master, enum session_event event);
void request(struct master *master, struct store_request request);
void commit(struct master *master, const char *records);

/* ZooKeeper removes the master's election node. The master is cut off, so it does not notice. */
void expire(struct master *master);

/* Changes a znode as an operator would. */
void change_znode(struct rig *rig, enum zk_op_kind kind, const char *path);

/* The children of `election`, which include the challenges. */
unsigned election_nodes(const struct rig *rig);

/* Returns -1 if there is no such znode. */
int32_t version_of(const struct rig *rig, const char *path);
