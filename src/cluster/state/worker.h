/* worker.h - a worker in the leader's books: its state, its reports and its loss. */
#pragma once

#include "cluster/state/peer.h"

struct worker {
    struct peer peer;
    Fs__WorkerDescription *description;
    char *address;   /* host:port */
    uint64_t serial; /* of the last list of its processes; 0 before the first */
    bool stopping;
    bool decommissioned;
    bool drained;
    bool dead;
    bool listed; /* it has said what it runs, since it last came back */
    int64_t last_heard_wall_ms;

    GHashTable *apps; /* the ids of those whose files it may hold */
    GQueue bookings;
    size_t bookings_size;
    size_t unanswered_orders_size;
    int64_t free_cores;
    int64_t free_memory_mb;

    struct timer nudge;   /* when a stock worker's heartbeat is overdue */
    struct timer burial;  /* when it leaves the lists, once dead */
    GSequenceIter *offer; /* its entry in the cluster's offers, if it has one */
    GSequenceIter *new_offer;
    GList node;
};

/* Enters a worker that has no link yet, and stores nothing. */
struct worker *worker_new(struct cluster *cluster, const Fs__WorkerDescription *description);

/* Frees its bookings without a word to their apps and drivers. */
void worker_free(struct worker *worker);

/* Replaces its description. */
void worker_describe(struct worker *worker, const Fs__WorkerDescription *description);

/* These return NULL if there is none. */
struct worker *worker_find(const struct cluster *cluster, const char *id);
struct worker *worker_on_link(const struct request *request);

Fs__WorkerState worker_state(const struct worker *worker);
bool worker_takes_work(const struct worker *worker);

/* A stock worker has left its link, and the lists that it still owed have gone with that. */
void worker_forget_lists(struct worker *worker);

/* To be called when the worker's state or what it has free has changed. */
void worker_update_offer(struct worker *worker);

/* Declares it DEAD, with all that it runs. */
void remove_worker(struct worker *worker, const char *why);

void worker_order_kill(const struct worker *worker, const Fs__ProcessId *id);
void worker_apply_report(struct worker *worker, const Fs__ProcessId *id,
                         const Fs__ProcessStatus *status);
void worker_on_heard(struct worker *worker);

void worker_on_heartbeat(const struct request *request, const Fs__Heartbeat *heartbeat);
void worker_on_report(const struct request *request, const Fs__ProcessId *id,
                      const Fs__ProcessStatus *status);
