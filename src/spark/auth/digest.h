/* digest.h - SASL's DIGEST-MD5 as Spark uses it. Both sides prove that they hold the secret, but
 * the traffic that follows is not protected. The server side uses Cyrus SASL, and the client side
 * is our own. */
#pragma once

#include "auth/gate.h"

#define SPARK_SASL_USER "sparkSaslUser"

struct digest;

/* Loads Cyrus and its mechanism. Each success is paired with a digest_library_stop(). */
bool digest_library_start(GError **error);
void digest_library_stop(void);

struct digest *digest_new(const char *secret, enum gate_side side);
void digest_free(struct digest *digest);

/* Returns the reply to the peer's @token. The dialler begins by sending an empty token, and has
 * nothing to send once it is done. */
GBytes *digest_step(struct digest *digest, GBytes *token, GError **error);
bool digest_is_done(const struct digest *digest);
