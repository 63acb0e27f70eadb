/* state.h - the state that the engine's parts share, and how they queue calls to ZooKeeper. The
 * parts are the leader election, challenges, the loader, the committer and its journal; engine.c
 * runs them.
 *
 * A step is one call, or several that are sent together. One step is in flight at a time. When none
 * is and we are connected, the first part that has something to do takes the next. A reply only
 * updates this state, so after a lost reply the same step is simply taken again.
 *
 * An attempt lasts from joining the election to leaving it, and has its own election node. After
 * any failure a new attempt begins: replies to the old one are dropped, and its node is removed. */
#pragma once

#include "base/collections.h"
#include "base/instant.h"
#include "ha/common/candidates.h"
#include "ha/common/persistence_engine.h"
#include "ha/zookeeper/call.h"

/* Lets the engine's owner take steps of its own before this master leads. Each function is called
 * when no call is in flight, and may queue some. */
struct engine_hook {
    void (*stand_by)(struct engine *engine);

    /* We have claimed the epoch and loaded the store. Returns whether we may lead with it. If it
     * changes the store, it must clear the loader. Unless the store has ids, @stored is all of it.
     */
    bool (*prepare)(struct engine *engine, const GPtrArray *stored);

    int64_t due_ms; /* when it needs its next step, or NEVER */
    bool may_lead;  /* without this, even the first candidate does not claim the epoch */
};

struct engine_config {
    const char *dir; /* spark.deploy.zookeeper.dir */
    const Fs__Candidate *self;
    size_t batch_size;         /* a multi takes no more records once it holds this many bytes */
    size_t journal_from;       /* a leader keeps a journal while the store has this many records */
    size_t keys_per_page;      /* of the journal */
    unsigned ids_per_step;     /* how many stored ids a step forgets before they are listed again */
    int64_t leader_timeout_ms; /* 0: we take no part in challenges, and do not notice a stall */
    struct store_observer observer;
    struct engine_hook *hook; /* may be NULL */
};

enum role {
    ROLE_NONE, /* this attempt has no election node yet */
    ROLE_STANDBY,
    ROLE_LOADING, /* we have claimed the epoch, and are reading the records */
    ROLE_LEADING,
};

struct election {
    struct candidates candidates;
    bool needs_listing; /* the election nodes may have changed since we listed them */
    bool needs_folders; /* a znode that every store has was found missing */
    bool has_listed;    /* we have found our own node at least once since we started */
    /* Of Fs__Candidate: earlier leaders that may still believe that they lead. */
    GPtrArray *missing_leaders;
    Fs__Epoch epoch;

    uint64_t departed; /* the process id of the last first candidate whose node we saw go */
    enum leader_loss departure;
    char *last_leader; /* the address in the epoch record that we have replaced, or NULL */
    enum leader_loss loss;
    GBytes *last_commit; /* the data of `commit` that our claim found and kept; may be NULL */
};

struct challenges {
    GPtrArray *nodes; /* of struct challenge_node: everyone's, as last listed */

    /* Our own */
    struct suspicion suspicion;
    bool posted;
    unsigned checks; /* that ZooKeeper has committed since we posted it or last reconnected */
    int64_t due_ms;
    uint64_t answered_by; /* the process that last answered one, and when */
    int64_t answered_ms;
};

struct journal {
    uint64_t id; /* 0 while we keep none */
    uint64_t page;
    GPtrArray *keys;
    GHashTable *stored_pages; /* the names of the ring's znodes */
};

struct loader {
    Fs__JournalRecord *last_page; /* the master has all changes up to its end; may be NULL */
    GHashTable *unreadable;       /* keys that the last round reads again */
    bool adds_to_earlier;         /* the master holds records that are still good */
    int64_t due_ms;

    /* This round */
    GPtrArray *records;      /* read, and not passed on; NULL between rounds */
    Fs__JournalRecord *page; /* the newest at its beginning; may be NULL */
    GHashTable *changed;     /* the keys that it reads, or NULL if it reads all */
    GString *keys; /* to be read, each with its NUL: a listing may have too many to allocate one by
                      one */
    size_t next_key;
    size_t counts[FOLDER_COUNT];
    bool is_forgetting; /* the stored ids are being dropped, and the listing follows */
    bool is_last_round;
    bool must_repeat;
};

struct committer {
    int32_t version;      /* of the commit znode */
    GPtrArray *records;   /* of the commit being written, if any */
    unsigned batched;     /* how many of those have gone into a batch */
    GPtrArray *batch;     /* the ops that wait for a definite outcome, if any */
    bool ends_commit;     /* the batch holds the last of the records */
    bool in_doubt;        /* a reply was lost, so the batch may have been applied */
    int64_t confirmed_ms; /* when a write last showed that we lead */
};

struct engine {
    struct engine_config config;
    Fs__Candidate *self; /* as our next election node will describe us */
    char *root;
    GQueue *calls;

    int64_t now_ms;
    int64_t session_timeout_ms;
    int64_t resume_ms;   /* no step is taken before this; 0 once it has passed */
    int64_t answered_ms; /* when ZooKeeper last replied */
    bool connected;
    bool stalled;
    bool suspects_server;
    bool logged_join_failure; /* since we last joined the election */
    unsigned in_flight;

    uint32_t attempt;
    enum role role;
    const char *failure; /* why this attempt must end, or NULL; the next step acts on it */
    bool stepping_down;
    bool leaving;
    bool has_left;

    struct election election;
    struct challenges challenges;
    GHashTable
        *stored[FOLDER_COUNT]; /* the ids that have a znode, as far as we have read or written */
    struct journal journal;
    struct loader loader;
    struct committer committer;
};

/* Returns the path of a znode below the root. */
char *engine_path(const struct engine *engine, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* This attempt's election node as it was last listed, or NULL. */
const struct election_node *engine_own_node(const struct engine *engine);

/* Whether the store has given out an id. */
bool engine_has_ids(const struct engine *engine);

/* These queue a call, and take over @path and @ops. */
struct zk_call *engine_read(struct engine *engine, enum zk_call_kind kind, char *path,
                            zk_reply_fn *on_reply);
struct zk_call *engine_write(struct engine *engine, GPtrArray *ops, zk_reply_fn *on_reply);

/* Logs a failure that an immediate retry would not cure, and takes no step for a while. A master
 * that cannot even join the election may try for days, so it logs only the first such failure. */
void engine_back_off(struct engine *engine, const char *action, const char *path,
                     enum zk_result result);

void engine_notify(struct engine *engine, const struct store_event *event);
