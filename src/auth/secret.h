/* secret.h - what is derived from a secret.
 * Each use has a key of its own, HMAC-SHA256(secret, label). Someone who learns one key, for
 * example by reading the token in an HTTP request, learns neither the secret nor the other keys. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define ZOOKEEPER_USER "firesteel"

enum {
    SECRET_KEY_SIZE = 32
};

/* The pre-shared key of native links. */
void secret_link_key(const char *secret, uint8_t key[SECRET_KEY_SIZE]);

/* These are in hexadecimal. */
char *secret_http_token(const char *secret);
char *secret_read_only_token(const char *secret);
char *secret_zookeeper_password(const char *secret);
char *secret_pass(const char *secret, const char *scope);

/* Compares in constant time, so that timing does not reveal how much of a guess was right. */
bool secret_equal(const char *presented, const char *expected);
