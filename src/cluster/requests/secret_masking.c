#include "cluster/requests/secret_masking.h"

#include "base/error.h"
#include "settings/secrets.h"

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

/* This overwrites the packed bytes and changes no size. That way it also reaches the secret inside
 * the serialized Java objects that a Spark driver's message holds. */
void *copy_without_secret(const void *message, const char *secret, GError **error)
{
    if (!secret)
        return pb_copy(message);

    size_t size = 0;
    size_t length = strlen(secret);
    char *bytes = g_bytes_unref_to_data(pb_pack(message), &size);
    for (char *at = bytes; (at = memmem(at, bytes + size - at, secret, length)); at++) {
        if (length >= UNMISTAKABLE_SIZE || follows(bytes, at, SECRET_KEY) ||
            follows(bytes, at, SECRET_VARIABLE))
            memset(at, '*', length);
    }
    g_autoptr(GBytes) masked = g_bytes_new_take(bytes, size);
    void *copy = pb_unpack(((const ProtobufCMessage *)message)->descriptor, masked, NULL);
    if (!copy)
        fail_with(error,
                  "its description holds the cluster's secret in a form that cannot be masked");
    return copy;
}
