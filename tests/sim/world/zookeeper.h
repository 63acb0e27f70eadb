/* zookeeper.h - the ensemble, as one server: its tree, its sessions and their watches.
 * While its node is paused it has no quorum: it answers nothing and expires nobody. */
#pragma once

#include "world/node.h"
#include "world/znodes.h"

#define STORE_DIR "/spark"
#define STORE_ROOT STORE_DIR "/firesteel"

struct zookeeper {
    struct node node;
    struct znodes znodes;
    GPtrArray *sessions; /* those that have not ended */

    /* Lets the oracle see each multi that is applied. */
    void (*on_applied)(struct world *world, struct node *writer, GPtrArray *ops);
};

struct zk_session {
    struct zookeeper *server;
    struct node *owner;
    bool ended;
    struct alarm expiry; /* set while its owner is out of touch */

    const struct znode *watched;
    uint32_t changes_seen;

    struct zk_connection *connection; /* NULL while it has none */
};

/* The client's side of a connection. */
struct zk_connection {
    void (*on_watch_fired)(struct zk_connection *connection);
    void (*on_session_changed)(struct zk_connection *connection); /* or the path to it */
};

/* A reply that owns what it points to. */
struct zk_answer {
    struct zk_reply reply;
    GPtrArray *names;
};

void zookeeper_start(struct machine *machine);
void zookeeper_on_paths_changed(struct zookeeper *zookeeper);

struct zk_session *zk_session_open(struct zookeeper *zookeeper, struct node *owner);
void zk_session_attach(struct zk_session *session, struct zk_connection *connection);
void zk_session_end(struct zk_session *session);

/* The caller owns the result. */
struct zk_answer *zk_session_serve(struct zk_session *session, const struct zk_call *call);
void zk_answer_free(struct zk_answer *answer);
