/* session.h - keeps a session with ZooKeeper through its single-threaded C client, and makes the
 * engine's calls on it. It works around that client's defects, and decides nothing else.
 *
 * A session that expires, or has no connection for a whole timeout, is replaced by a new one. If
 * the server keeps refusing or dropping us, we back off to four tries a second, and log the cause
 * once. If the server goes silent, the session moves to the next one (see server_watch.h).
 * With a secret, each znode that we create gets an ACL that admits only its holders (acl.h). */
#pragma once

#include "ha/zookeeper/call.h"
#include "loop/loop.h"
#include "settings/settings.h"

struct zk_session;

/* These may be called from inside the client library, and must not call the session. */
struct zk_session_observer {
    void (*on_session_event)(void *context, enum session_event event, int64_t timeout_ms);
    void (*on_reply)(void *context, struct zk_call *call, const struct zk_reply *reply);
    void *context;
};

struct zk_session *zk_session_new(struct loop *loop, const struct settings *settings,
                                  struct zk_session_observer observer);

/* Calls in flight get their replies first. */
void zk_session_free(struct zk_session *session);

/* Why the server has just refused our credentials, or NULL if it has not. */
const char *zk_session_refusal(const struct zk_session *session);

/* Replaces the session with one on a server drawn at random, which may be the same one. */
void zk_session_move(struct zk_session *session);

/* A leader keeps the store's ACLs in line with its secrets. This may be called at any step. */
void zk_session_set_leading(struct zk_session *session, bool leads);

/* The settings' secrets may have changed. The session stays. */
void zk_session_reload(struct zk_session *session);

/* Makes every call in @calls, and empties it. */
void zk_session_call(struct zk_session *session, GQueue *calls);
