#include "settings/redaction.h"

#include <string.h>

#include "settings/secrets.h"
#include "settings/ssl_options.h"

static bool matches(const GRegex *regex, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_regex_match(regex, valid, 0, NULL);
}

static bool is_secret(const GRegex *secret, const char *name, const char *value)
{
    return g_str_has_suffix(name, SECRET_KEY) || g_str_has_suffix(name, SECRET_VARIABLE) ||
           ssl_is_password(name) || matches(secret, name) || matches(secret, value);
}

char *redact_value(const GRegex *secret, const char *name, const char *value)
{
    if (*value && is_secret(secret, name, value))
        return g_strdup(REDACTED);
    if (!strchr(value, '@'))
        return g_strdup(value);
    /* In Spark's own URLs, what comes before the @ is the name of an endpoint. */
    g_auto(GStrv) around_logins =
        g_regex_split_simple("(?<!spark)://[^/\\s]*@", value, G_REGEX_RAW, 0);
    return g_strjoinv("://" REDACTED "@", around_logins);
}

static size_t name_size(const char *word)
{
    return strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.");
}

char *redact_argument(const GRegex *secret, const char *previous, const char *argument)
{
    if (*previous == '-' && !previous[name_size(previous)] && is_secret(secret, previous, ""))
        return g_strdup(REDACTED);
    size_t size = g_str_has_prefix(argument, "-D") ? strcspn(argument, "=") : name_size(argument);
    if (argument[size] != '=')
        return *argument == '-' && !argument[size] ? g_strdup(argument)
                                                   : redact_value(secret, "", argument);
    g_autofree char *name = g_strndup(argument, size);
    g_autofree char *value = redact_value(secret, name, argument + size + 1);
    return g_strconcat(name, "=", value, NULL);
}
