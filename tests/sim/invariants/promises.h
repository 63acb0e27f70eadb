/* promises.h - what must hold after every step. The world and its actors call these whenever
 * something happens that could break a promise; one that is broken ends the program. */
#pragma once

#include "invariants/excuses.h"

#define ONE_COMMITTER "at most one master can commit"
#define NOTHING_LOST "nothing acknowledged is lost"
#define STORE_THEN_TELL "nothing is told before it is stored"
#define NO_OVERBOOKING "no worker is overbooked"
#define NO_REPEATED_ID "no id repeats"
#define NOTHING_TWICE "no work is done twice"
#define NOTHING_ENDED "nothing is ended by a failover alone"
#define OLD_AGE "only executors that fail young count against an app"
#define TRUTH "leaders tell the truth"
#define FOREIGN_RECORDS_STAY "a record that cannot be read stays as it is"

#define FOREIGN_ID "foreign"
#define STOCK_ID_PREFIX "stock-worker-"

/* ---- stored.c ---- */

void check_multi(struct world *world, struct node *writer, GPtrArray *ops);

/* @books are those of the leader of the latest term. */
void check_books(struct world *world, const Fs__MasterStateResponse *books);

/* ---- workers.c ---- */

void check_worker_record(struct world *world, const char *id, GBytes *value);
void check_worker_removal(struct world *world, const char *id);
void check_listed_worker(const Fs__MasterStateResponse *books, const struct worker_facts *worker);

/* @question is an order to drain, undrain or decommission. */
void check_worker_answer(const struct question *question, bool success);

/* NULL if @books do not list that worker process. */
const Fs__WorkerSummary *books_worker(const Fs__MasterStateResponse *books,
                                      const struct worker_facts *worker);

/* ---- runs.c ---- */

/* @order holds LaunchExecutor or LaunchDriver. */
struct run *check_launch(struct worker_facts *worker, const Fs__Message *order, bool late);
void check_kill(const struct run *run);
void note_status(struct run *run, const Fs__ProcessStatus *status);

/* ---- told.c ---- */

void check_answer(const struct node *client, const struct question *question,
                  const Fs__Message *answer);

/* A leader has spoken of @order as @id. Returns its entry. */
struct entry *check_id(struct order *order, const char *id);

/* @entry is NULL if the client has no id yet. */
void check_app_news(struct order *order, struct entry *entry, const Fs__Message *news);
