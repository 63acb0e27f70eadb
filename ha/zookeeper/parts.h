/* parts.h - the inside of the engine: the election, the cache, the loader and the committer.
 *
 * One step is in flight at a time. Whenever none is and we are connected, the first part that has
 * something to do takes the next one. So a reply only notes what it has learnt, and a lost one
 * needs no handling but to leave that step undone.
 *
 * Each time that we stand is an attempt, with a node of its own. Whatever goes wrong, the cure is a
 * new attempt: replies to the old one are dropped, and its node is removed when it is seen. */
#pragma once

#include "base/collections.h"
#include "base/instant.h"
#include "ha/common/candidates.h"
#include "ha/zookeeper/engine.h"

enum role {
    ROLE_NONE, /* this attempt has no node yet */
    ROLE_STANDBY,
    ROLE_LOADING, /* the epoch is ours */
    ROLE_LEADING,
};

struct election {
    struct candidates candidates;
    bool needs_listing;
    bool needs_folders;
    bool has_listed;            /* at the line, since this process started */
    GPtrArray *missing_leaders; /* of Fs__Candidate */
    Fs__Epoch epoch;
};

struct cache {
    uint64_t store;                   /* that it was read from */
    GHashTable *values[FOLDER_COUNT]; /* by id; each may be NULL */
    GQueue missing[FOLDER_COUNT];     /* ids yet to be read */
    GBytes *ids;                      /* that record, when the folders were last listed */
    int64_t due_ms;
};

struct loader {
    GPtrArray *records; /* NULL before the folders are listed */
    unsigned requested;
};

struct committer {
    GHashTable *stored[FOLDER_COUNT]; /* the ids that have a znode, once the batch is applied */
    int32_t version;                  /* of the commit znode */
    GPtrArray *records;               /* of the commit at hand, if any */
    unsigned batched;                 /* how many of those have gone into a batch */
    GPtrArray *batch;                 /* the ops that wait for a definite outcome, if any */
    bool ends_commit;                 /* the batch holds the last of the records */
    bool in_doubt;                    /* an earlier try of the batch may have been applied */
    int64_t confirmed_ms;             /* when a write last showed that we lead */
};

struct engine {
    struct engine_config config;
    char *root;
    GQueue *calls;

    int64_t now_ms;
    int64_t session_timeout_ms;
    int64_t resume_ms; /* no step is taken before this; 0 once it has passed */
    bool connected;
    bool suspects_server;
    unsigned in_flight;

    uint32_t attempt;
    enum role role;
    bool stepping_down;
    bool leaving;
    bool has_left;

    struct election election;
    struct cache cache;
    struct loader loader;
    struct committer committer;
};

/* The root, a slash, and the rest. */
char *engine_path(const struct engine *engine, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These take over @path and @ops. */
struct zk_call *engine_read(struct engine *engine, enum zk_call_kind kind, char *path,
                            zk_reply_fn *on_reply);
struct zk_call *engine_write(struct engine *engine, GPtrArray *ops, zk_reply_fn *on_reply);

/* Ends this attempt, and our term if we lead. */
void engine_start_over(struct engine *engine, const char *why);

/* Reports a failure that trying again at once would not cure, and takes no step for a while. */
void engine_back_off(struct engine *engine, const char *action, const char *path,
                     enum zk_result result);

void engine_notify(struct engine *engine, const struct store_event *event);

/* Each _step function returns whether it took one. */

void election_init(struct election *election);
void election_clear(struct election *election);
bool election_step(struct engine *engine);
void election_report_candidates(struct engine *engine, bool master_joined);

/* Adds the checks that make a multi fail unless we lead. */
enum {
    FENCE_OPS = 2
};
void election_add_fence(const struct engine *engine, GPtrArray *ops);

void cache_clear(struct cache *cache);
void cache_step(struct engine *engine);

/* A new reference, or NULL if the record has to be read. */
GBytes *cache_find(struct engine *engine, enum folder folder, const char *id);

void loader_clear(struct loader *loader);
void loader_step(struct engine *engine);

void committer_begin(struct engine *engine, GPtrArray *stored);
void committer_clear(struct committer *committer);
void committer_step(struct engine *engine);

/* When an idle leader next writes, and when one that gets no answer gives up. */
int64_t committer_due_ms(const struct engine *engine);
int64_t committer_expiry_ms(const struct engine *engine);
