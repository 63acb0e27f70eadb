/* auth_engine.h - Spark's AuthEngine. Each side sends an "offer": an X25519 public key, encrypted
 * with a key made from the secret. After that, AES-CTR encrypts each direction. That keeps the
 * traffic private, but does not detect changes to it. */
#pragma once

#include "auth/gate.h"

struct auth_engine;

/* @version is 1 or 2, and is not negotiated. */
struct auth_engine *auth_engine_new(const char *secret, int version, enum gate_side side);
void auth_engine_free(struct auth_engine *engine);

/* Our own offer, which is borrowed. The acceptor has one only after auth_engine_accept(). */
GBytes *auth_engine_offer(const struct auth_engine *engine);

/* Takes the peer's offer. Fails unless it was made with the same secret. */
bool auth_engine_accept(struct auth_engine *engine, GBytes *offer);

/* Each moves all of @from to @to. */
void auth_engine_encrypt(struct auth_engine *engine, struct evbuffer *from, struct evbuffer *to);
void auth_engine_decrypt(struct auth_engine *engine, struct evbuffer *from, struct evbuffer *to);
