#include "proto/releases.h"

#include <string.h>

/* The dialects of Apache's own builds, as their drivers send them. The newest comes last. */
static const struct known_release {
    const char *version;
    const char *dialect;
} known[] = {
    {"3.3", "2.12-c89705a8d8c43eb4"}, {"3.4", "2.12-e1af4d9d287e8ebd"},
    {"3.5", "2.12-e1af4d9d287e8ebd"}, {"4.0", "2.13-3619828d141ed26e"},
    {"4.1", "2.13-abdf2be78a22e2ee"},
};

#define NEWEST_KNOWN (&known[G_N_ELEMENTS(known) - 1])

const char *release_named_by(const Fs__Command *command)
{
    return command_setting(command, RELEASE_VARIABLE);
}

struct wanted_release release_for_app(const Fs__ApplicationDescription *app, const char *dialect)
{
    return (struct wanted_release){dialect, release_named_by(app->command)};
}

/* A driver never talks to its submitter, so a job that names its release overrules the
 * submitter's. */
struct wanted_release release_for_driver(const Fs__DriverDescription *driver)
{
    const char *named = release_named_by(driver->command);
    return *named ? (struct wanted_release){"", named}
                  : (struct wanted_release){driver->spark_dialect, driver->spark_version};
}

/* "3.5.5" starts with "3.5", but "3.50.1" does not. */
static bool starts_with_parts(const char *text, const char *parts)
{
    return !*parts || (g_str_has_prefix(text, parts) && !g_ascii_isalnum(text[strlen(parts)]));
}

static bool dialect_is_known(const char *dialect)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (g_str_equal(known[i].dialect, dialect))
            return true;
    }
    return false;
}

/* The dialect of Apache's build of that minor version for that Scala, or NULL. */
static const char *dialect_of(const Fs__SparkRelease *release)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (starts_with_parts(release->version, known[i].version) &&
            starts_with_parts(known[i].dialect, release->scala_version))
            return known[i].dialect;
    }
    return NULL;
}

/* Previews and vendors' builds have versions such as 4.1.0-preview1 and 3.3.2.3.3.7190.0-91. */
static bool is_plain_version(const char *version)
{
    const char *patch = strchr(version, '.');
    patch = patch ? strchr(patch + 1, '.') : NULL;
    return patch && !patch[1 + strspn(patch + 1, G_CSET_DIGITS)];
}

enum match {
    MATCH_NO,
    MATCH_MAYBE,
    MATCH_YES,
};

static enum match match(const Fs__SparkRelease *release, struct wanted_release wanted)
{
    if (!starts_with_parts(release->version, wanted.version) ||
        (*wanted.dialect && !starts_with_parts(wanted.dialect, release->scala_version)))
        return MATCH_NO;
    if (!strchr(wanted.dialect, '-'))
        return MATCH_YES;

    const char *dialect = dialect_of(release);
    if (!dialect_is_known(wanted.dialect)) {
        if (!dialect)
            return MATCH_YES;
        return *wanted.version || !is_plain_version(release->version) ? MATCH_MAYBE : MATCH_NO;
    }
    if (dialect)
        return g_str_equal(dialect, wanted.dialect) ? MATCH_YES : MATCH_NO;

    /* A Spark that is newer than we know may have kept the last dialect, as 3.5 did. */
    bool may_have_kept = g_str_equal(wanted.dialect, NEWEST_KNOWN->dialect) &&
                         strverscmp(release->version, NEWEST_KNOWN->version) > 0;
    return may_have_kept || *wanted.version ? MATCH_MAYBE : MATCH_NO;
}

int release_choose(Fs__SparkRelease *const *releases, size_t count, struct wanted_release wanted)
{
    int chosen = -1;
    enum match best = MATCH_NO;
    for (size_t i = 0; i < count && best != MATCH_YES; i++) {
        enum match found = match(releases[i], wanted);
        if (found > best) {
            best = found;
            chosen = (int)i;
        }
    }
    return chosen;
}

bool dialect_may_be(const char *dialect, const char *version)
{
    if (!*version || !dialect_is_known(dialect))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (g_str_equal(known[i].dialect, dialect) &&
            (starts_with_parts(version, known[i].version) ||
             starts_with_parts(known[i].version, version)))
            return true;
    }
    return g_str_equal(dialect, NEWEST_KNOWN->dialect) &&
           strverscmp(version, NEWEST_KNOWN->version) > 0;
}

char *release_describe(struct wanted_release wanted)
{
    g_autoptr(GString) spoken = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (g_str_equal(known[i].dialect, wanted.dialect))
            g_string_append_printf(spoken, "%s%s", spoken->len ? " or " : "", known[i].version);
    }
    GString *text = g_string_new("Spark");
    if (*wanted.version)
        g_string_append_printf(text, " \"%.40s\"", wanted.version);
    else if (spoken->len > 0)
        g_string_append_printf(text, " %s", spoken->str);
    else if (strchr(wanted.dialect, '-'))
        g_string_append_printf(text, " newer than %s, or a vendor's build,", NEWEST_KNOWN->version);
    if (*wanted.dialect)
        g_string_append_printf(text, " for Scala %.4s", wanted.dialect);
    if (spoken->len > 0 && !dialect_may_be(wanted.dialect, wanted.version))
        g_string_append_printf(text, " that suits a driver of %s", spoken->str);
    g_autofree char *cut = g_string_free(text, FALSE);
    return g_utf8_make_valid(cut, -1);
}

char *release_minor_version(const char *version)
{
    size_t size = strspn(version, G_CSET_DIGITS);
    if (size > 0 && version[size] == '.')
        size += 1 + strspn(version + size + 1, G_CSET_DIGITS);
    return g_strndup(version, size);
}
