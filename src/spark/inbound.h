/* inbound.h - converts the messages that Spark's peers send to bodies of our own Messages. */
#pragma once

#include "spark/reference.h"

struct inbound {
    struct decoder decoder;
    bool knows_sender;
    struct reference *sender; /* set if the message holds the peer's reference; owned */
};

/* Returns the body for @message, which belongs to the decoder's arena and is of no use if the
 * decoder has failed. Returns NULL, and leaves @inbound as it was, if we do not serve its class. */
const void *inbound_decode(struct inbound *inbound, const struct java_value *message);
