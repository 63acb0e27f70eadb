/* traffic.h - how code without I/O hears from the network, and what it asks of it.
 *
 * A link carries whole messages in order, or closes. Ids are never reused, so an effect on a link
 * that has gone is harmless. Each link's last event is LINK_CLOSED or LINK_REFUSED, unless its
 * owner closes it: then no event follows. Accepted links are numbered in the order of arrival. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint64_t link_id;
#define NO_LINK ((link_id)0)

enum link_event_kind {
    LINK_OPENED,  /* a dial succeeded; accepted links show themselves by their first message */
    LINK_MESSAGE, /* a packed Message */
    LINK_CLOSED,  /* it broke, the peer closed it, or a dial got no answer */
    LINK_REFUSED, /* the dialled host says that nothing listens there */
};

struct link_event {
    enum link_event_kind kind;
    link_id link;
    GBytes *message;     /* borrowed, like the next */
    const char *failure; /* LINK_CLOSED: why we broke it off, or NULL */
    bool unresolved;     /* LINK_CLOSED: the dialled name did not resolve */
    /* LINK_CLOSED: we gave a dial up for lack of descriptors, local ports or room for links. That
     * says nothing about the peer. */
    bool local_shortage;
};

enum link_effect_kind {
    LINK_DIAL,
    LINK_SEND,
    LINK_CLOSE, /* after sending what it can of earlier messages */
};

struct link_effect {
    enum link_effect_kind kind;
    link_id link;
    GBytes *bytes; /* LINK_SEND: the message. LINK_DIAL: a Spark peer's reference, or NULL. */
    char *host;
    uint16_t port;
};

/* A daemon's links, for its metrics. */
struct link_counts {
    unsigned open; /* established links and dials */
    unsigned limit;
    uint64_t refused; /* for lack of room */
    uint64_t evicted; /* closed to make room for another */
};

/* Effects that wait to be carried out, oldest first. All zeros is an empty one. */
struct traffic {
    GQueue effects;
    uint64_t dials;
};

/* These take over @spark_reference and @message. */
link_id traffic_dial(struct traffic *traffic, const char *host, uint16_t port,
                     GBytes *spark_reference);
void traffic_send(struct traffic *traffic, link_id link, GBytes *message);

/* Does nothing for NO_LINK. */
void traffic_close(struct traffic *traffic, link_id link);

/* Moves all of @from's effects to the end of @to. */
void traffic_move(struct traffic *to, struct traffic *from);

/* Removes the oldest effect, which the caller then owns. NULL if there is none. */
struct link_effect *traffic_next(struct traffic *traffic);

void traffic_clear(struct traffic *traffic);
void link_effect_free(struct link_effect *effect);
