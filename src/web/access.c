#include "web/access.h"

#include "auth/secret.h"

enum {
    MIN_MASKED_PART = 4 /* fewer bytes often match by chance */
};

enum access access_granted(const struct settings *settings, const char *authorization)
{
    if (!settings->secret)
        return ACCESS_FULL;
    if (!authorization || g_ascii_strncasecmp(authorization, BEARER, strlen(BEARER)) != 0)
        return ACCESS_NONE;
    g_autofree char *presented = g_strstrip(g_strdup(authorization + strlen(BEARER)));
    g_autofree char *full = secret_http_token(settings->secret);
    if (secret_equal(presented, full))
        return ACCESS_FULL;
    g_autofree char *read_only = secret_read_only_token(settings->secret);
    return secret_equal(presented, read_only) ? ACCESS_READ_ONLY : ACCESS_NONE;
}

static GPtrArray *credentials_of(const struct settings *settings)
{
    GPtrArray *credentials = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(credentials, secret_http_token(settings->secret));
    g_ptr_array_add(credentials, secret_zookeeper_password(settings->secret));
    /* It comes last, because a short one may occur inside the others, and would spoil a match. */
    g_ptr_array_add(credentials, g_strdup(settings->secret));
    return credentials;
}

static void mask(const char *credential, char *bytes, size_t size)
{
    size_t length = strlen(credential);
    for (char *at = bytes; (at = memmem(at, bytes + size - at, credential, length)); at += length)
        memset(at, '*', length);

    /* A log may begin inside a credential, if its older parts were deleted. It may also end inside
     * one, if the program has not yet written the rest. */
    for (size_t part = MIN(length - 1, size); part >= MIN_MASKED_PART; part--) {
        if (memcmp(bytes, credential + length - part, part) == 0)
            memset(bytes, '*', part);
        if (memcmp(bytes + size - part, credential, part) == 0)
            memset(bytes + size - part, '*', part);
    }
}

void access_mask(const struct settings *settings, char *bytes, size_t size)
{
    g_autoptr(GPtrArray) credentials = credentials_of(settings);
    for (unsigned i = 0; size > 0 && i < credentials->len; i++)
        mask(credentials->pdata[i], bytes, size);
}

size_t access_mask_margin(const struct settings *settings)
{
    g_autoptr(GPtrArray) credentials = credentials_of(settings);
    size_t longest = 0;
    for (unsigned i = 0; i < credentials->len; i++)
        longest = MAX(longest, strlen(credentials->pdata[i]));
    return longest;
}
