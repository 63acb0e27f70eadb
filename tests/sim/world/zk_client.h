/* zk_client.h - stands in for ha/zookeeper/session.c and the C client beneath it.
 *
 * When a connection breaks, each call in flight is answered RESULT_UNKNOWN. It may have been
 * applied, it may be lost, or it may be applied yet: late, and out of order. */
#pragma once

#include "ha/zookeeper/engine.h"
#include "world/node.h"

struct zk_client;

struct zk_client_observer {
    void (*on_session_event)(struct node *node, enum session_event event);
    void (*on_reply)(struct node *node, struct zk_call *call, const struct zk_reply *reply);
};

struct zk_client *zk_client_new(struct node *node, struct zk_client_observer observer);

/* Makes every call in @calls, and empties it. */
void zk_client_call(struct zk_client *client, GQueue *calls);

/* Faults. They do nothing unless the client is connected, or has a session. */
void zk_client_break_connection(struct zk_client *client);
void zk_client_expire(struct zk_client *client);

/* Stops all callbacks. The session is closed only if @orderly; otherwise it expires later. */
void zk_client_end(struct zk_client *client, bool orderly);
