/* app.h - an application in the leader's books: its demand, its requests and its end. */
#pragma once

#include "cluster/state/demand.h"

struct app {
    struct peer peer;
    Fs__AppRecord *record; /* all that never changes */

    GPtrArray *demands;    /* by profile id, so the default one is first */
    GQueue executors;      /* the bookings that serve it */
    int64_t cores;         /* of those that count */
    GQueue past_executors; /* of Fs__Placement: the last to end under this leader */
    uint32_t next_executor_id;
    uint32_t hidden_executor_ids; /* that may be used, in workers' records that cannot be read */
    uint32_t completed_executors;
    GPtrArray *unheard;  /* of Fs__ExecutorEnd, oldest first */
    GHashTable *workers; /* the ids of those that may hold its files */

    uint32_t failures;
    unsigned young_ends;
    struct timer pause; /* while it is set, the app gets no executors */
    struct timer failing;

    GList node;
};

/* Spark sends no token, so the address and the description in an app's record stand in for one. */
GHashTable *spark_app_index_new(void);

/* Enters an app that has no link yet, and stores nothing. Takes over @record. */
struct app *app_new(struct cluster *cluster, Fs__AppRecord *record);
void app_free(struct app *app);

/* These return NULL if there is none. */
struct app *app_find(const struct cluster *cluster, const char *id);
struct app *app_on_link(const struct request *request);

Fs__AppState app_state(const struct app *app);
int64_t app_max_cores(const struct app *app);

/* Borrows from @app, and lists no executors. */
Fs__AppSummary app_summarize(const struct app *app);

/* Returns NULL if the app has no such profile. */
struct demand *app_demand(const struct app *app, uint32_t profile_id);

/* Adds @profile or, if the app has one of that id, takes its target. */
void app_set_target(struct app *app, const Fs__Profile *profile);

/* Whether its targets and its limit on cores leave room for another executor. */
bool app_wants_more(const struct app *app);

/* To be called when the app's link, demand, executors or pause have changed. */
void app_update_want(struct app *app);

/* Kills its executors, moves it to the history and frees it. */
void remove_application(struct app *app, Fs__AppState state, const char *why);

void app_on_request_executors(const struct request *request, const Fs__RequestExecutors *message);
void app_on_kill_executors(const struct request *request, const Fs__KillExecutors *message);
void app_on_end_acknowledged(const struct request *request, const Fs__EndAcknowledged *message);
void app_on_unregister(const struct request *request, const Fs__UnregisterApplication *message);
void app_on_kill(const struct request *request, const Fs__RequestKillApplication *message);

/* From now on each hears of the other's end. */
void app_meet_worker(struct app *app, struct worker *worker);
void apps_on_worker_lost(struct worker *worker, const char *why);

/* @worker says that it holds files of the app @id, which may have ended meanwhile. */
void app_on_listed_by_worker(struct worker *worker, const char *id);
