/* outbound.h - converts our Messages to the objects that a Spark peer expects.
 * A Message is either a reply or a one-way message. Each function returns NULL for the other
 * kind. */
#pragma once

#include "proto/codec.h"
#include "spark/encoder.h"
#include "spark/reference.h"

/* The reply to a request of the peer's. */
const struct java_value *outbound_reply(const struct encoder *encoder, const Fs__Message *message);
const struct java_value *outbound_submit_response(const struct encoder *encoder,
                                                  const Fs__SubmitDriverResponse *response);

/* A one-way message from @self to @peer. The result borrows from @peer. */
const struct java_value *outbound_one_way(struct arena *arena, const Fs__Message *message,
                                          const struct rpc_endpoint *self,
                                          const struct reference *peer);
