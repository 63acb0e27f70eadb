/* link.h - one link, from its first byte to its end, and the table of all links. Programs use
 * switchboard.h instead. */
#pragma once

#include "base/log.h"
#include "net/owner.h"
#include "net/protocols.h"
#include "net/relay.h"
#include "net/slots.h"

/* What the links of one switchboard share. */
struct link_table {
    struct loop *loop;
    const struct protocols *protocols;
    struct switchboard_owner owner;
    int64_t handshake_timeout_ms;
    struct relay *http;

    GHashTable *links;   /* by id; owns them */
    GHashTable *closing; /* the ids of those that the owner has closed, until that is carried out */
    link_id last_accepted;
    size_t buffered; /* by all of their streams */
    struct slots slots;
    uint64_t refused;
    uint64_t evicted;

    struct throttle handshake_log; /* lines about peers that have not authenticated */
    struct throttle shortage_log;  /* lines about our own lack of room */
};

struct link;

/* These two enter a link into the table. The first takes over @peer and @fd. */
void link_accept(struct link_table *table, char *peer, int fd);
void link_dial(struct link_table *table, const struct link_effect *effect);
void link_free(void *data);

void link_favour(struct link *link);
void link_send(struct link *link, GBytes *message);
void link_close(struct link *link);
