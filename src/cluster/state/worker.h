/* worker.h - a worker as the leader knows it: Spark's WorkerInfo. The cluster owns it. */
#pragma once

#include "cluster/state/offers.h"
#include "cluster/state/peer.h"

struct worker {
    struct peer peer;
    Fs__WorkerDescription *description;
    char *address; /* host:port */
    struct host *host;
    GList host_node;
    bool silent; /* its link is open, but its heartbeats have stopped */
    bool stopping;
    bool decommissioned;
    bool drained;
    bool drain_kept;
    int64_t drain_deadline_ms; /* since 1970, or 0 */
    char *drained_by;          /* who last ordered these two, or NULL */
    char *decommissioned_by;
    bool dead;
    int64_t last_heard_wall_ms;
    secret_id secret_ids[MAX_SECRETS]; /* all that it has said it holds, and then zeros */
    uint32_t interval_ms;              /* between heartbeats, as we last asked for it */

    uint64_t last_list; /* the serial number of its last list of processes; 0 before the first */
    bool has_listed;    /* its processes, since it last came back */
    bool processes_unknown; /* as in its record */
    bool has_adopted;       /* its processes were unknown earlier in this term */
    GHashTable *apps;       /* the ids of those whose files it may hold; some may have ended */

    GQueue bookings;
    size_t bookings_size;            /* in bytes, as its record holds them */
    size_t unanswered_launches_size; /* in bytes */
    int64_t free_cores;
    int64_t free_memory_mb;
    struct amounts claimed; /* see claim.h; it may be more than is free */
    unsigned expired_holds; /* in a row */

    struct timer heartbeat_overdue; /* stock workers only */
    struct timer expiry;            /* when a dead worker leaves the lists */
    struct timer drain_deadline;    /* not set once that has passed */
    struct worker_totals counted;   /* its part of the cluster's */
    size_t arrival;
    GList node;

    struct listing offer;
    struct listing capacity;
    struct assignment assignment;
    uint64_t next_driver_round; /* the first in which it may get a driver */
};

/* Adds a worker that has no link yet to the cluster, and stores nothing. */
struct worker *worker_new(struct cluster *cluster, const Fs__WorkerDescription *description);

/* Frees its bookings too, and tells their apps and drivers nothing. */
void worker_free(struct worker *worker);

void worker_set_description(struct worker *worker, const Fs__WorkerDescription *description);
void worker_set_processes_unknown(struct worker *worker, bool unknown);
void worker_mark_dirty(const struct worker *worker);

/* A DEAD worker has a record only while something is kept for its return. See removal.h. */
bool worker_is_stored(const struct worker *worker);

/* These return NULL if there is none. */
struct worker *worker_find(const struct cluster *cluster, const char *id);
struct worker *worker_on_link(const struct cluster *cluster, link_id link);

/* The worker's process is known to have ended, which ends a drain that is not kept. */
void worker_end_drain(struct worker *worker);

Fs__WorkerState worker_state(const struct worker *worker);
bool worker_takes_work(const struct worker *worker);

/* Whether its record says that it could take new work, once it is back. */
bool worker_may_have_room(const struct worker *worker);

/* Takes the secret_ids of a RegisterWorker or a Heartbeat. Stock and older workers send none. */
void worker_set_secrets(struct worker *worker, const secret_id *ids, size_t count);
bool worker_holds_secret(const struct worker *worker, secret_id id);

/* A stock worker's link has been closed or replaced, so the lists that we asked for on that link
 * will never come. */
void worker_cancel_list_requests(struct worker *worker);

/* The answer to its registration, which borrows from the cluster. */
Fs__RegisteredWorker worker_registered(const struct worker *worker, bool duplicate);

/* Tells a native worker that something in that answer has changed. */
void worker_resend_registered(const struct worker *worker);

void worker_send(const struct worker *worker, const void *body);
void worker_send_kill(const struct worker *worker, const Fs__ProcessId *id);
