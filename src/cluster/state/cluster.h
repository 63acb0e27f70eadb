/* cluster.h - all that a leader knows: the fields of Spark's Master class.
 *
 * It lasts for one term: term.h makes it for the stored records, and frees it when leadership ends.
 * It owns every worker, app and driver, and the file of each keeps its indexes here up to date.
 *
 * Nothing in state/ schedules, writes to the store or reads a request. A change that calls for
 * more leaves a mark, here or in commit.h, and term.c acts on the marks at the end of the step. */
#pragma once

#include "base/collections.h"
#include "base/sign_outs.h"
#include "cluster/state/calls.h"
#include "cluster/state/effects.h"
#include "cluster/state/offer_trees.h"
#include "cluster/state/timeout_clock.h"
#include "cluster/state/waiters.h"
#include "proto/store.h"
#include "settings/settings.h"

enum {
    ENDED_EXECUTORS_RECORDS = 8
};

/* The turn of a demand, which lasts several steps if it takes thousands of workers. */
struct placing {
    struct demand *demand; /* NULL if it has ended */
    bool on_all_offers;
    bool is_assigning;
    int64_t slots;   /* still to be assigned */
    int64_t workers; /* at most */
};

/* What ALIVE workers add up to. */
struct worker_totals {
    unsigned workers;
    int64_t cores;
    int64_t cores_used;
    int64_t memory_mb;
    int64_t memory_used_mb;
};

struct cluster {
    const struct settings *settings;
    const struct master_identity *identity;
    struct master_effects *effects;
    Fs__Epoch epoch;
    Fs__MasterState state; /* STANDBY until it is loaded, then RECOVERING, then ALIVE */
    GRand *random;
    int64_t elected_wall_ms;

    struct instant now;
    struct timeout_clock clock; /* what timers run on; it also stands still while a commit hangs */

    struct commit *commit;
    struct history *history;
    struct events *events;
    GHashTable *event_requests; /* by link, the struct request that waits for the next event */
    GPtrArray *orders;        /* of Fs__AnsweredOrder: the last that operators gave, oldest first */
    GQueue unanswered_orders; /* that take several steps; see orders.c */
    uint64_t first_spared_driver; /* by the last order to kill them all */
    char *drivers_killed_by;      /* who gave that order, until it is done */
    GQueue to_decommission;       /* see requests/decommission.c */
    struct sign_outs sign_outs;
    uint64_t next_app;
    uint64_t next_driver;
    size_t arrivals;    /* numbers the workers, apps and drivers of this term, for list cursors */
    GQueue whole_lists; /* the unfinished replies of requests/whole_lists.h */

    GHashTable *pool; /* of what the records of apps and the endpoints of workers have in common */
    GHashTable *peers_by_link;
    unsigned live_peers;       /* the apps, and the workers that are not DEAD: each needs a link */
    unsigned awaited_peers;    /* that were in the store, and have not come back yet */
    unsigned unlisted_workers; /* whose processes are unknown */
    GQueue on_other_secret;    /* the live peers that may lack our main secret, apps first */
    struct calls dials;        /* that are due */
    int64_t last_probe_ms;     /* the place of the last probe that was put off to a batch */
    int64_t prompt_probes_ms;  /* until when the others have used up their rate */
    struct timer recovery_grace;
    struct timer resend;
    bool is_alive_early;     /* before all peers have answered */
    bool old_leader_missing; /* an earlier leader may still believe that it leads */

    GQueue workers; /* in order of arrival, like apps and drivers */
    struct worker_totals alive;
    GTree *workers_by_arrival;
    GHashTable *workers_by_id;
    GHashTable *workers_by_address;
    GHashTable *hosts;
    struct offers offers;

    GQueue apps;
    unsigned waiting_apps; /* as app_waits() has it */
    GTree *apps_by_arrival;
    GHashTable *apps_by_id;
    GHashTable *apps_by_token;
    GHashTable *apps_by_driver; /* arrays of those that count with a driver, by its id */
    GQueue with_past_executors[ENDED_EXECUTORS_RECORDS]; /* see ended_executors.h */
    GQueue ended_apps;      /* whose workers have yet to be told; see removal.c */
    GHashTable *spark_apps; /* by record */

    GQueue drivers;
    GTree *drivers_by_arrival;
    GHashTable *drivers_by_id;
    GHashTable *drivers_by_token;
    unsigned placed_drivers;
    unsigned restarting_drivers; /* of those */
    uint64_t driver_restarts;    /* in this term */

    struct queues *queues;
    GSList *old_queues; /* those of earlier files, until all jobs have left them */
    struct waiters waiters;
    GQueue claims; /* oldest first */
    struct usage *usage;

    struct backlog backlog;
    struct placing placing;
    uint64_t driver_round; /* in each, a worker gets one driver at most */
    uint64_t scheduling_passes;
    struct amounts room_for_drivers; /* as the last pass left it */
    int64_t next_review_ms;          /* the earliest time for one */
    struct timer review;
    bool has_preemptions_to_resume;
    struct review *present_review; /* NULL unless one is spread over several steps */
    GHashTable *departed_jobs;  /* a set of those that have ended or moved while shares are spread,
                                   or NULL */
    GQueue queue_reports;       /* that have been asked for; see requests/queue_reports.h */
    struct shares *last_shares; /* of the queues, as the last such review found them */

    /* The marks */
    bool needs_scheduling;
    bool needs_master_changed; /* every Spark peer must be told again who leads */
    GQueue failed_apps;        /* to be removed, because their executors keep failing */
    GArray *closed_links;      /* that we have closed, for master.c to forget */
};

/* Whether one step is too short to look at every worker and job. */
bool cluster_is_large(const struct cluster *cluster);

/* Sets @timer to fire in @delay_ms of the cluster's clock. */
void cluster_after(struct cluster *cluster, int64_t delay_ms, struct timer *timer,
                   void (*fire)(void *), void *owner);

/* Spark's peers follow the last MasterChanged that they get, and one from an old leader may still
 * be in flight. So this sends ours to all of them again after a minute, by which time the old one
 * must have arrived. */
void resend_master_changed_later(struct cluster *cluster);
