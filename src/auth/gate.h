/* gate.h - a link's authentication and encryption. A gate sits between the socket and the frames,
 * and lets nothing through until the peer has proved that it holds a secret. It does no I/O. */
#pragma once

#include <event2/buffer.h>
#include <glib.h>
#include <stdbool.h>

#include "base/keyring.h"

enum gate_side {
    GATE_DIALLER,
    GATE_ACCEPTOR,
};

struct gate {
    bool open;
    secret_id secret_id; /* which secret it has opened to */
    /* Set with an error that the peer was told of, if the link should stay open until the peer
     * closes it. The gate never opens after that, but receive() may still be called. */
    bool refusing;

    /* Consumes what it can of @wire, the bytes from the socket. Appends the peer's decrypted data
     * to @plain, and our handshake messages to @reply; after an error, those tell the peer why.
     * The dialler starts the handshake, in a first call with an empty @wire. @error must not be
     * NULL. */
    bool (*receive)(struct gate *self, struct evbuffer *wire, struct evbuffer *plain,
                    struct evbuffer *reply, GError **error);

    /* Moves all of @plain to @wire, encrypted if the gate encrypts. The gate must be open. */
    void (*send)(struct gate *self, struct evbuffer *plain, struct evbuffer *wire);

    void (*free)(struct gate *self);
};
