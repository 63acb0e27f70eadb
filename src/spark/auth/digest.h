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

/* For an acceptor, before each step. If @token is a proof made with a secret in @keyring, the
 * exchange goes on with that one, and its id is returned. Otherwise returns NO_SECRET. */
secret_id digest_choose_secret(struct digest *digest, const struct keyring *keyring, GBytes *token);

/* Returns the reply to the peer's @token. The dialler begins by sending an empty token, and has
 * nothing to send once it is done. */
GBytes *digest_step(struct digest *digest, GBytes *token, GError **error);
bool digest_is_done(const struct digest *digest);
