/* cluster.h - a leader's books, for one term.
 *
 * They are built from the store at the election and dropped whole when the term ends. The cluster
 * owns every worker, app and driver in it, and each of those modules keeps its own indexes here.
 *
 * Timers run on a clock of the cluster's own, which stands still while the process is paused or
 * its store has stalled: a leader that could not listen, or could not ask, declares nobody dead. */
#pragma once

#include "base/agenda.h"
#include "base/collections.h"
#include "cluster/master.h"
#include "cluster/state/commit.h"
#include "cluster/state/events.h"
#include "cluster/state/history.h"

struct cluster {
    const struct settings *settings;
    const struct master_identity *identity;
    struct master_effects *effects;
    Fs__Epoch epoch;
    Fs__MasterState state; /* RECOVERING, then ALIVE */
    GRand *random;

    int64_t elected_wall_ms;
    struct instant now;
    int64_t awake_ms;
    struct agenda agenda;

    struct commit commit;
    struct history history;
    struct events events;
    uint64_t next_app;
    uint64_t next_driver;

    GHashTable *peers_by_link;
    GArray *dropped_links; /* closed by us in this step, for the master to forget */
    unsigned awaited_peers;
    struct timer grace;
    struct timer reminder;
    bool old_leader_missing;

    GQueue workers; /* in order of arrival, like apps and drivers */
    GHashTable *workers_by_id;
    GHashTable *workers_by_address;
    GSequence *offers;     /* the ALIVE workers with free cores, in the selection policy's order */
    GSequence *new_offers; /* those of them that have changed since the scheduler's last pass */

    GQueue apps;
    GHashTable *apps_by_id;
    GHashTable *apps_by_token;
    GHashTable *spark_apps;     /* by record */
    GHashTable *lines_by_shape; /* see demand.h */
    GSequence *line_heads;

    GQueue drivers;
    GHashTable *drivers_by_id;
    GHashTable *drivers_by_token;
    GSequence *queued_drivers; /* oldest first */

    bool needs_scheduling;
    uint64_t passes;
};

/* A message that has arrived, with what is needed to answer it. */
struct request {
    struct cluster *cluster;
    link_id link;
    uint64_t id;
};

/* Empty books, for load.h to fill and recovery.h to start. */
struct cluster *cluster_new(const struct settings *settings, const struct master_identity *identity,
                            struct master_effects *effects, struct instant now,
                            const Fs__Epoch *epoch);
void cluster_free(struct cluster *cluster);

/* A step is cluster_set_time(), at most one event, and cluster_settle(). For a message, see
 * dispatch.h. */
void cluster_set_time(struct cluster *cluster, struct instant now);
void cluster_on_opened(struct cluster *cluster, link_id link);
void cluster_on_closed(struct cluster *cluster, link_id link, bool refused);
void cluster_on_candidates_changed(struct cluster *cluster, const struct store_event *event);
void cluster_settle(struct cluster *cluster);
int64_t cluster_deadline_ms(const struct cluster *cluster);

/* Sets @timer to fire in @delay_ms of the cluster's own clock. */
void cluster_after(struct cluster *cluster, int64_t delay_ms, struct timer *timer,
                   void (*fire)(void *), void *owner);

/* Some stale word may still be on its way to a Spark peer. Outlasts it, and tells all who leads. */
void cluster_remind_later(struct cluster *cluster);

/* A new id such as "app-20260101120000-0007". Uses up the number at @counter. */
char *cluster_new_id(struct cluster *cluster, const char *pattern, uint64_t *counter);
