/* master_private.h - what the three files of a master share. master.c takes its events and begins
 * and ends its terms, master_messages.c reads its links, and master_views.c describes it. */
#pragma once

#include "base/log.h"
#include "cluster/leader_watch.h"
#include "cluster/persistence/load.h"
#include "cluster/persistence/succession.h"

/* A link on which a message has arrived. We close them all when our leadership ends. */
struct connection {
    link_id link;
    bool native;     /* it said Hello, and so wants to hear who leads */
    bool wants_line; /* and also who else is in the election */
    struct heartbeat_link heartbeats;
    char *worker_id;       /* from a heartbeat to us as a standby, or NULL */
    char *stock_worker_id; /* as in struct request */
    struct call announcement;
};

struct master {
    const struct settings *settings;
    const struct master_identity *identity;
    struct master_effects *effects;
    GHashTable *connections; /* by link */
    GPtrArray *candidates;   /* of Fs__Candidate */
    bool store_connected;
    bool store_stalled;
    struct throttle malformed_frames;
    uint64_t past_passes;       /* of the scheduler, in earlier terms */
    int64_t steady_ms;          /* at the start of this step */
    struct timeout_clock clock; /* of the heartbeats and the leader_watch */
    struct heartbeats heartbeats;
    struct leader_watch *leader_watch;
    struct cluster *cluster; /* NULL unless we lead */

    struct preload preload;     /* all zeros until the store has reported records */
    GQueue old_replicas;        /* to be freed, a little in each round of the loop */
    struct calls announcements; /* the native links that have yet to hear that we lead */

    /* From the election until all records are loaded. Meanwhile we answer as a standby. */
    bool is_loading;
    struct load load;
    struct succession succession;
    unsigned records_per_step;

    GQueue past_terms;
};

/* An empty table of struct connection, by link. */
GHashTable *connections_new(void);

void master_on_message(struct master *master, int64_t now_ms, const struct link_event *event);
void master_on_closed(struct master *master, const struct link_event *event);
void master_send_hello(struct master *master, const struct connection *connection);

/* A new leader calls the first once, and the second in each step. */
void master_plan_announcements(struct master *master);
void master_announce(struct master *master);
