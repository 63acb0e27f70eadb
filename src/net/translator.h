/* translator.h - turns one link's frames into packed Messages, and back.
 * A translator serves a single link and does no I/O. Any error closes that link. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_FRAME_SIZE = 16 << 20,
};

struct translator {
    /* How many bytes frame_size() needs to see. */
    size_t header_size;

    /* The size of the whole frame that starts with @header, as the peer claims it. */
    uint64_t (*frame_size)(const uint8_t *header);

    /* Reads one whole frame. It may set @message for the link's owner and @reply, which is a
     * frame that goes straight back. The caller owns both. */
    bool (*read)(struct translator *self, GBytes *frame, GBytes **message, GBytes **reply,
                 GError **error);

    /* Returns the frame for @message, or NULL if the peer's protocol has no use for it. */
    GBytes *(*write)(struct translator *self, GBytes *message);

    void (*free)(struct translator *self);
};
