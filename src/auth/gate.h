/* gate.h - stands between one link's socket and its frames, and lets nothing through until the
 * peer has shown that it holds the secret. A gate does no I/O. */
#pragma once

#include <event2/buffer.h>
#include <glib.h>
#include <stdbool.h>

enum gate_side {
    GATE_DIALLER,
    GATE_ACCEPTOR,
};

struct gate {
    bool open;
    /* Set with an error that the peer was told of, if the link should stay open until the peer
     * closes it. The gate never opens after that, but receive() may still be called. */
    bool refusing;

    /* Takes what it can from @wire. Appends what the peer says to @plain, and the gate's own words
     * to @reply; after an error, those tell the peer why. The dialler's gate speaks first, when
     * this is called with nothing. @error must not be NULL. */
    bool (*receive)(struct gate *self, struct evbuffer *wire, struct evbuffer *plain,
                    struct evbuffer *reply, GError **error);

    /* Moves all of @plain to @wire. The gate must be open. */
    void (*send)(struct gate *self, struct evbuffer *plain, struct evbuffer *wire);

    void (*free)(struct gate *self);
};
