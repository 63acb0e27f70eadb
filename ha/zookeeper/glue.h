/* glue.h - joins the engine, which decides, to a ZooKeeper session, which carries out its calls,
 * and offers the two as a struct persistence_engine. It has no I/O, so the daemon and the
 * simulation both link it.
 *
 * The engine calls the master, and the ZooKeeper client calls the engine, and neither may be called
 * back at that moment. So the master's requests and the engine's calls are queued, and passed on
 * later from a timer. */
#pragma once

#include "ha/zookeeper/engine.h"

enum {
    WAKE_AT_ONCE = 0
};

/* The owner's clock, timer and session. Each function is given the owner. */
struct zk_glue_io {
    int64_t (*now_ms)(void *owner);

    /* Sets the one timer that calls zk_glue_on_timer(). @steady_ms may be WAKE_AT_ONCE or NEVER. */
    void (*wake_at)(void *owner, int64_t steady_ms);

    /* As zk_session_call() and zk_session_move(). */
    void (*call)(void *owner, GQueue *calls);
    void (*move_session)(void *owner);
};

struct zk_glue {
    struct persistence_engine interface; /* its free() is left for the owner to set */
    const struct zk_glue_io *io;
    void *owner;
    struct engine *engine; /* NULL once it is cleared */
    GQueue requests;       /* for the engine */
    GQueue calls;          /* for the session */
    bool asked_to_leave;
};

void zk_glue_init(struct zk_glue *glue, const struct zk_glue_io *io, void *owner,
                  const struct engine_config *config);

/* Events and replies that come afterwards are dropped, so the session may be closed after this. */
void zk_glue_clear(struct zk_glue *glue);

void zk_glue_on_timer(struct zk_glue *glue);

/* These two are a struct zk_session_observer, with a struct zk_glue as its context. */
void zk_glue_on_session_event(void *context, enum session_event event, int64_t timeout_ms);
void zk_glue_on_reply(void *context, struct zk_call *call, const struct zk_reply *reply);
