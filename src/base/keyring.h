/* keyring.h - the secrets that a program holds. It dials with the first, its main secret, and lets
 * in peers that have any of them. There are several only while the cluster's secret is changed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Names a secret in a message without revealing it. */
typedef uint64_t secret_id;
#define NO_SECRET ((secret_id)0)

enum {
    /* Each one adds to what a failed handshake costs us. */
    MAX_SECRETS = 8
};

/* A zeroed keyring is valid, and holds no secret. */
struct keyring {
    size_t count;
    char *secrets[MAX_SECRETS];
    secret_id ids[MAX_SECRETS];
};

/* Adds a copy of @secret, unless it is there already. Returns false if there is no room. */
bool keyring_add(struct keyring *keyring, const char *secret);
void keyring_clear(struct keyring *keyring);

/* The secret with this id, or NULL. */
const char *keyring_find(const struct keyring *keyring, secret_id id);
