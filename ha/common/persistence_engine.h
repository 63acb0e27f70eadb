/* persistence_engine.h - leader election and storage, behind one interface. Spark has two for
 * these, LeaderElectionAgent and PersistenceEngine. Here they are one, because each write checks
 * that the writer still leads. proto/store.h has the requests, the events and what is promised of
 * them. */
#pragma once

#include "proto/store.h"

/* An engine calls these from the event loop, never from inside one of its own methods. */
struct store_observer {
    void (*on_event)(void *context, const struct store_event *event);
    void (*on_left)(void *context);
    void *context;
};

struct persistence_engine {
    /* Takes over each struct store_request in @requests. */
    void (*submit)(struct persistence_engine *self, GQueue *requests);

    /* Steps down if we lead, and leaves the election. on_left follows, if the store answers. */
    void (*leave)(struct persistence_engine *self);

    /* The settings have been updated in place. NULL if the engine need not know. */
    void (*reload)(struct persistence_engine *self);

    void (*free)(struct persistence_engine *self);
};
