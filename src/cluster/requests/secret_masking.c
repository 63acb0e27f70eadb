#include "cluster/requests/secret_masking.h"

#include "base/collections.h"
#include "base/error.h"
#include "settings/secrets.h"
#include "settings/ssl_options.h"

enum {
    /* A secret of this many bytes does not appear in a message by chance. */
    UNMISTAKABLE_SIZE = 16,

    /* The most bytes between a name and its value: "=", or the tag and the size of a string. */
    MAX_GAP = 3,
};

static bool follows(const char *start, const char *at, const char *name)
{
    size_t reach = MIN((size_t)(at - start), strlen(name) + MAX_GAP);
    return memmem(at - reach, reach, name, strlen(name)) != NULL;
}

static void mask(char *bytes, size_t size, const char *secret)
{
    size_t length = strlen(secret);
    for (char *at = bytes; (at = memmem(at, bytes + size - at, secret, length)); at++) {
        if (length >= UNMISTAKABLE_SIZE || follows(bytes, at, SECRET_KEY) ||
            follows(bytes, at, SECRET_VARIABLE))
            memset(at, '*', length);
    }
}

/* This overwrites the packed bytes and changes no size. That way it also reaches the secret inside
 * the serialized Java objects that a Spark driver's message holds. */
void *copy_without_secret(const void *message, const struct keyring *keyring, GError **error)
{
    if (keyring->count == 0)
        return pb_copy(message);

    /* One secret may be part of another, whose match it must not spoil. */
    struct keyring sorted = *keyring;
    qsort(sorted.secrets, sorted.count, sizeof *sorted.secrets, compare_longest_first);
    size_t size = 0;
    char *bytes = g_bytes_unref_to_data(pb_pack(message), &size);
    for (size_t i = 0; i < sorted.count; i++)
        mask(bytes, size, sorted.secrets[i]);
    g_autoptr(GBytes) masked = g_bytes_new_take(bytes, size);
    void *copy = pb_unpack(((const ProtobufCMessage *)message)->descriptor, masked, NULL);
    if (!copy)
        fail_with(error,
                  "its description holds the cluster's secret in a form that cannot be masked");
    return copy;
}

void mask_tls_passwords(Fs__Command *command)
{
    for (size_t i = 0; i < command->n_java_options; i++) {
        char *equals = strchr(command->java_options[i], '=');
        if (equals && ssl_is_rpc_password_option(command->java_options[i]))
            memset(equals + 1, '*', strlen(equals + 1));
    }
    for (size_t i = 0; i < command->n_environment; i++) {
        Fs__Variable *variable = command->environment[i];
        if (ssl_is_password(variable->name))
            memset(variable->value, '*', strlen(variable->value));
    }
}
