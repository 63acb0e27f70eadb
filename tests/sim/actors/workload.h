/* workload.h - draws what workers offer and what users ask for, and notes it in the ledger. */
#pragma once

#include "invariants/promises.h"

#define SPARK_DIALECT "2.13-abdf2be78a22e2ee"
#define SPARK_VERSION "4.1.2" /* which has that dialect */

/* The port for a new process. It is mostly the same, so that a restart often reuses an address. */
uint16_t workload_port(struct world *world);

/* Where @node listens. It borrows from @node. */
Fs__Endpoint workload_endpoint(const struct node *node);

struct worker_facts *workload_worker(struct node *node, const char *id);
struct submission *workload_app(struct node *client);

/* These return NULL if there is nothing to ask. The caller sets the request's id. */
struct request *workload_app_request(struct entry *app);
struct request *workload_submitter_request(struct node *client);
struct request *workload_operator_request(struct node *client);
struct request *workload_operator_order(struct world *world);
struct request *workload_toggle_drain(struct world *world, struct worker_facts *worker);

/* What @client asks as soon as @answered has its answer: mostly nothing, and at times something
 * that a late copy of @answered would undo. */
struct request *workload_follow_up(struct node *client, const struct request *answered);

/* Whether the worker's operator decommissions it now. */
bool workload_sends_sigpwr(struct worker_facts *worker);

/* Makes a request of a copy of @body, and notes nothing in the ledger. */
struct request *request_new(struct world *world, const void *body);

/* Takes the request that has @id out of @requests. NULL if there is none. */
struct request *requests_take(GPtrArray *requests, uint64_t id);
