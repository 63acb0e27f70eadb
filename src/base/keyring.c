#include "base/keyring.h"

#include <glib.h>

/* An HMAC with a label of its own, like the keys in auth/secret.h. */
static secret_id id_of(const char *secret)
{
    g_autofree char *hmac = g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)secret,
                                                      strlen(secret), "firesteel id", -1);
    hmac[2 * sizeof(secret_id)] = '\0';
    return g_ascii_strtoull(hmac, NULL, 16);
}

bool keyring_add(struct keyring *keyring, const char *secret)
{
    secret_id id = id_of(secret);
    if (keyring_find(keyring, id))
        return true;
    if (keyring->count == MAX_SECRETS)
        return false;
    keyring->ids[keyring->count] = id;
    keyring->secrets[keyring->count++] = g_strdup(secret);
    return true;
}

void keyring_clear(struct keyring *keyring)
{
    for (size_t i = 0; i < keyring->count; i++)
        g_free(keyring->secrets[i]);
    *keyring = (struct keyring){0};
}

const char *keyring_find(const struct keyring *keyring, secret_id id)
{
    for (size_t i = 0; i < keyring->count; i++) {
        if (keyring->ids[i] == id)
            return keyring->secrets[i];
    }
    return NULL;
}
