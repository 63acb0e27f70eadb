/* ha.h - who leads, and the persistence engine, behind one interface. proto/store.h has the
 * contract. The observer is called from the loop, never from inside a call made here. */
#pragma once

#include "loop/loop.h"
#include "proto/store.h"
#include "settings/settings.h"

struct ha_observer {
    void (*on_event)(void *context, const struct store_event *event);
    void (*on_left)(void *context);
    void *context;
};

struct ha {
    /* Takes over each struct store_request in @requests. */
    void (*submit)(struct ha *self, GQueue *requests);

    /* Hands over if we lead, and leaves the election. on_left follows, if the store answers. */
    void (*leave)(struct ha *self);

    void (*free)(struct ha *self);
};

/* Stands for election in the way that the recovery mode says. */
struct ha *ha_open(struct loop *loop, const struct settings *settings, const Fs__Candidate *self,
                   struct ha_observer observer, GError **error);

/* Runs @loop until it has all that is stored, as an array of struct record, and does not stand.
 * A leader may be writing meanwhile, so in ZooKeeper the records need not be of one moment. */
GPtrArray *ha_read(struct loop *loop, const struct settings *settings, GError **error);

/* The engines */
struct ha *ha_open_solo(struct loop *loop, const Fs__Candidate *self, struct ha_observer observer);
struct ha *ha_open_zookeeper(struct loop *loop, const struct settings *settings,
                             const Fs__Candidate *self, struct ha_observer observer);
struct ha *ha_open_embedded(struct loop *loop, const struct settings *settings,
                            const Fs__Candidate *candidate, struct ha_observer observer,
                            GError **error);
GPtrArray *ha_read_zookeeper(struct loop *loop, const struct settings *settings, GError **error);
GPtrArray *ha_read_embedded(const struct settings *settings, GError **error);
