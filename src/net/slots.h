/* slots.h - counts a program's sockets against its limit on links, and chooses which to close when
 * a new one needs room. It does no I/O.
 *
 * Dials and established links together never exceed the limit. Accepted connections may exceed it
 * by SPARE_SLOTS until their first frame, so that a full daemon can still say why it refuses.
 * A dial can be repeated, so it is closed when an accepted peer needs its slot. An established link
 * is never closed for a connection that has not authenticated. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    SPARE_SLOTS = 8,
    /* A link with no traffic for this long is idle, and a handshake of this age is stalled. */
    IDLE_MS = 1000,
};

enum slot_state {
    SLOT_FREE,
    SLOT_HANDSHAKING, /* accepted, and no frame has been admitted from it */
    SLOT_DIALLING,    /* dialled, and no frame has come from it */
    SLOT_ESTABLISHED,
    SLOT_PINNED, /* established, and not to be closed however idle it is */
    SLOT_STATES
};

/* Each link has one. A zeroed slot is free. */
struct slot {
    enum slot_state state;
    int64_t since_ms;
    GList node;
};

struct slots {
    unsigned limit;
    unsigned max_handshaking;
    GQueue queues[SLOT_STATES]; /* oldest first */
};

/* Setting the same state again marks the slot as just used. */
void slots_set(struct slots *slots, struct slot *slot, enum slot_state state, int64_t now_ms);

/* How many count against the limit. */
unsigned slots_used(const struct slots *slots);

/* Whether a new link may enter @state, or a handshaking one may become established. */
bool slots_have_room(const struct slots *slots, enum slot_state state);

/* The slot to free so as to make that room, or NULL if none may be. */
struct slot *slots_choose_victim(const struct slots *slots, enum slot_state state, int64_t now_ms);
