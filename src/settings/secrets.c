#include "settings/secrets.h"

#include <string.h>

#include "base/error.h"
#include "base/text_file.h"
#include "settings/substitution.h"

static bool keep(const char *text, char **secret, GError **error)
{
    if (!*text)
        return fail_with(error, "the secret is empty");
    if (!g_utf8_validate(text, -1, NULL))
        return fail_with(error, "the secret is not text in UTF-8");
    *secret = g_strdup(text);
    return true;
}

/* Strips the blanks and the final newline that an editor may have put around the secret. */
static bool read_secret_file(const char *path, char **secret, GError **error)
{
    g_autofree char *text = text_file_read(path, error);
    if (!text)
        return false;
    if (strpbrk(g_strstrip(text), "\r\n"))
        return fail_with(error, "%s has several lines, and must hold the secret alone", path);
    if (keep(text, secret, error))
        return true;
    g_prefix_error(error, "%s: ", path);
    return false;
}

bool secret_from_inputs(GTree *inputs, char **secret, GError **error)
{
    const struct input *given = inputs_choose(inputs, setting_find(SECRET_KEY));
    const struct input *file = g_tree_lookup(inputs, SECRET_FILE_KEY);
    const struct input *input = file ? file : given;
    if (!input)
        return true;
    if (given && file) {
        fail_with(error, "%s is set too: give the secret in one way", given->name);
        return input_prefix_error(file, error);
    }
    bool found = input_check(input, error) && (file ? read_secret_file(file->value, secret, error)
                                                    : keep(given->value, secret, error));
    return found || input_prefix_error(input, error);
}

bool secrets_read_accepted(const char *path, struct keyring *keyring, GError **error)
{
    g_autofree char *text = text_file_read(path, error);
    if (!text)
        return false;
    g_auto(GStrv) lines = g_strsplit_set(text, "\r\n", -1);
    for (char **line = lines; *line; line++) {
        const char *secret = g_strstrip(*line);
        /* Files that were joined with cat may each have a byte order mark. */
        secret += byte_order_mark_size(secret, strlen(secret));
        if (!*secret || *secret == '#')
            continue;
        if (!g_utf8_validate(secret, -1, NULL))
            return fail_with(error, "%s: a secret is not text in UTF-8", path);
        if (strstr(secret, " #") || strstr(secret, "\t#"))
            g_warning("%s: the # within a line is taken as part of the secret; a comment needs a "
                      "line of its own",
                      path);
        if (!keyring_add(keyring, secret))
            return fail_with(error, "%s has more than %d secrets besides the main one", path,
                             MAX_SECRETS - 1);
    }
    return true;
}

static bool read_environment(char **secret, GError **error)
{
    const char *given = g_getenv(SECRET_VARIABLE);
    const char *file = g_getenv(SECRET_FILE_VARIABLE);
    if (given && *given)
        return keep(given, secret, error);
    return !file || !*file || read_secret_file(file, secret, error);
}

bool secret_for_client(const char *secret_file, const char *properties_file, char **secret,
                       GError **error)
{
    if (secret_file)
        return read_secret_file(secret_file, secret, error);
    g_autoptr(GTree) inputs = inputs_new();
    if (properties_file && !inputs_read_file(inputs, properties_file, error))
        return false;
    g_auto(GStrv) environment = g_get_environ();
    inputs_substitute(inputs, environment);
    const struct input *authenticate = g_tree_lookup(inputs, AUTHENTICATE_KEY);
    if (authenticate && g_ascii_strcasecmp(authenticate->value, "false") == 0)
        return true;
    return secret_from_inputs(inputs, secret, error) &&
           (*secret || read_environment(secret, error));
}
