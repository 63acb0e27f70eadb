/* engine.h - the election and the persistence engine on ZooKeeper, with no I/O and no clock.
 *
 * Under its root are the folders of records, and:
 *   election/  an ephemeral node for each master, in order of arrival; the first one may lead
 *   epoch      who leads; its version is the epoch's counter
 *   commit     its version counts the current leader's writes
 *
 * Each function below may pass events to the master, through config->observer, which must not
 * re-enter the engine. It may also queue requests for ZooKeeper in @calls. The engine's owner sends
 * those in order, and hands each back with its reply. */
#pragma once

#include "ha/zookeeper/state.h"

/* @calls must outlive the engine. */
struct engine *engine_new(const struct engine_config *config, GQueue *calls);
void engine_free(struct engine *engine);

/* @timeout_ms is the session's, and is read for SESSION_CONNECTED only. */
void engine_on_session(struct engine *engine, int64_t now_ms, enum session_event event,
                       int64_t timeout_ms);

/* Frees @call. */
void engine_on_reply(struct engine *engine, int64_t now_ms, struct zk_call *call,
                     const struct zk_reply *reply);

/* A commit that comes after STORE_DEPOSED is dropped. */
void engine_on_request(struct engine *engine, int64_t now_ms, const struct store_request *request);

void engine_on_time(struct engine *engine, int64_t now_ms);
int64_t engine_deadline_ms(const struct engine *engine);

/* Returns true once after a write has found a znode missing that we had read, or the reverse. Reads
 * come from the server that we are connected to, which may have missed a write for good (see
 * docs/guarantees.md). So the caller should move the session to another server. */
bool engine_take_server_suspicion(struct engine *engine);

/* Finishes the multi in flight, steps down, and removes our election node. */
void engine_leave(struct engine *engine, int64_t now_ms);
bool engine_has_left(const struct engine *engine);
