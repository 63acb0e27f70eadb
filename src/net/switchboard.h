/* switchboard.h - owns a program's links: turns sockets into link events, and link effects into
 * calls on sockets.
 *
 * Events come from the loop, never from inside switchboard_carry_out(), which the owner may call
 * while it handles one. With a secret, no message comes from a peer that has not authenticated. A
 * peer that sends a bad frame or stops reading loses its link. One that floods us is read for 2 ms
 * at a time, in turn with the others. */
#pragma once

#include <event2/listener.h>

#include "base/traffic.h"
#include "loop/loop.h"
#include "net/owner.h"
#include "net/protocols.h"
#include "net/relay.h"
#include "settings/settings.h"

struct switchboard;

/* @protocols must outlive the switchboard. */
struct switchboard *switchboard_new(struct loop *loop, const struct protocols *protocols,
                                    struct switchboard_owner owner);
void switchboard_free(struct switchboard *switchboard);

/* Takes over @listener, and from now on keeps to the limit on links as slots.h describes. The first
 * bytes from each peer tell which protocol it speaks. */
void switchboard_listen(struct switchboard *switchboard, struct evconnlistener *listener,
                        const struct settings *settings);

/* Takes the timeout of handshakes from @settings again. */
void switchboard_reload(struct switchboard *switchboard, const struct settings *settings);

/* From now on, a connection that speaks HTTP is handed to @relay, and does not become a link.
 * @relay is borrowed. */
void switchboard_divert_http(struct switchboard *switchboard, struct relay *relay);

struct link_counts switchboard_count(const struct switchboard *switchboard);

/* Empties @traffic. Thousands of effects take several turns of the loop, and keep their order
 * unless they are urgent. */
void switchboard_carry_out(struct switchboard *switchboard, struct traffic *traffic);

/* Carries out at once the effects that were left for later turns. Call it before the loop ends. */
void switchboard_flush(struct switchboard *switchboard);
