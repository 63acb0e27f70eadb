#include "settings/values.h"

#include <inttypes.h>
#include <string.h>

#include "base/address.h"
#include "base/collections.h"
#include "base/error.h"
#include "base/units.h"

static char *format_duration(int64_t ms)
{
    if (ms % 1000 == 0)
        return g_strdup_printf("%" PRId64 "s", ms / 1000);
    return g_strdup_printf("%" PRId64 "ms", ms);
}

static char *format_size(int64_t bytes)
{
    const char *unit = "bkmg";
    for (; unit[1] && bytes > 0 && bytes % KIB == 0; unit++)
        bytes /= KIB;
    return g_strdup_printf("%" PRId64 "%c", bytes, *unit);
}

static bool parse_choice(const char *const *choices, const char *text, unsigned *choice,
                         GError **error)
{
    for (unsigned i = 0; choices[i]; i++) {
        if (g_ascii_strcasecmp(choices[i], text) == 0) {
            *choice = i;
            return true;
        }
    }
    g_autofree char *supported = g_strjoinv(", ", (char **)choices);
    return fail_with(error, "\"%s\" is not supported: use one of %s", text, supported);
}

static bool parse_bounded_duration(const struct setting *row, const char *text, int64_t *ms,
                                   GError **error)
{
    if (!parse_duration(text, row->bare_ms, ms, error))
        return false;
    if (*ms >= row->least && *ms <= row->most)
        return true;
    g_autofree char *least = format_duration(row->least);
    g_autofree char *most = format_duration(row->most);
    return fail_with(error, "\"%s\" is not a duration from %s to %s", text, least, most);
}

static bool parse_bounded_size(const struct setting *row, const char *text, int64_t *bytes,
                               GError **error)
{
    return parse_size(text, 1, bytes, error) &&
           (*bytes >= row->least || fail_with(error, "\"%s\" is too small", text));
}

static bool parse_text(const struct setting *row, const char *text, char **value, GError **error)
{
    g_free(*value);
    *value = row->normalize ? row->normalize(text, error) : g_strdup(text);
    return *value != NULL;
}

bool setting_parse(const struct setting *row, const char *text, struct settings *settings,
                   GError **error)
{
    for (const struct alias *alias = row->aliases; alias && alias->word; alias++) {
        if (g_ascii_strcasecmp(text, alias->word) == 0)
            text = alias->meaning;
    }
    void *field = G_STRUCT_MEMBER_P(settings, row->offset);
    switch (row->type) {
    case SETTING_TEXT:
        return parse_text(row, text, field, error);
    case SETTING_BOOLEAN:
        return parse_boolean(text, field, error);
    case SETTING_CHOICE:
        return parse_choice(row->choices, text, field, error);
    case SETTING_INTEGER:
        return parse_integer(text, row->least, row->most, field, error);
    case SETTING_DURATION:
        return parse_bounded_duration(row, text, field, error);
    case SETTING_MEMORY:
        return parse_memory(text, 1, field, error);
    case SETTING_SIZE:
        return parse_bounded_size(row, text, field, error);
    case SETTING_FAMILY:
        break;
    }
    g_assert_not_reached();
}

bool setting_parse_member(const struct setting *row, const char *member, const char *text,
                          struct settings *settings, GError **error)
{
    char *value = NULL;
    if (!parse_text(row, text, &value, error))
        return false;
    g_tree_insert(G_STRUCT_MEMBER(GTree *, settings, row->offset), g_strdup(member), value);
    return true;
}

char *setting_format(const struct setting *row, const struct settings *settings)
{
    const void *field = G_STRUCT_MEMBER_P(settings, row->offset);
    switch (row->type) {
    case SETTING_TEXT:
        return g_strdup(*(char *const *)field);
    case SETTING_BOOLEAN:
        return g_strdup(*(const bool *)field ? "true" : "false");
    case SETTING_CHOICE:
        return g_strdup(row->choices[*(const unsigned *)field]);
    case SETTING_INTEGER:
        return g_strdup_printf("%" PRId64, *(const int64_t *)field);
    case SETTING_DURATION:
        return format_duration(*(const int64_t *)field);
    case SETTING_MEMORY:
        return format_size(*(const int64_t *)field * MIB);
    case SETTING_SIZE:
        return format_size(*(const int64_t *)field);
    case SETTING_FAMILY:
        return NULL;
    }
    g_assert_not_reached();
}

void setting_init(const struct setting *row, struct settings *settings)
{
    if (row->type == SETTING_FAMILY)
        G_STRUCT_MEMBER(GTree *, settings, row->offset) = string_tree_new(g_free, g_free);
}

void setting_clear(const struct setting *row, struct settings *settings)
{
    if (row->type == SETTING_TEXT)
        g_clear_pointer(&G_STRUCT_MEMBER(char *, settings, row->offset), g_free);
    if (row->type == SETTING_FAMILY)
        g_clear_pointer(&G_STRUCT_MEMBER(GTree *, settings, row->offset), g_tree_unref);
}

char *normalize_host(const char *text, GError **error)
{
    bool bracketed = g_str_has_prefix(text, "[") && g_str_has_suffix(text, "]");
    g_autofree char *host = bracketed ? g_strndup(text + 1, strlen(text) - 2) : g_strdup(text);
    if (!host_is_valid(host)) {
        fail_with(error, "\"%s\" is not a host name or an IP address", text);
        return NULL;
    }
    return g_steal_pointer(&host);
}

char *normalize_own_host(const char *text, GError **error)
{
    g_autofree char *host = normalize_host(text, error);
    if (host && !host[strspn(host, "0.:")]) {
        fail_with(error,
                  "peers cannot dial \"%s\": give the name or address by which they reach this "
                  "host, and set spark.firesteel.bindAddress=%s to listen on all",
                  text, host);
        return NULL;
    }
    return g_steal_pointer(&host);
}

char *normalize_master_url(const char *text, GError **error)
{
    g_autoptr(GPtrArray) masters = address_parse_masters(text, error);
    return masters ? g_strdup(text) : NULL;
}

char *normalize_path(const char *text, GError **error)
{
    if (!*text) {
        fail_with(error, "no path is given");
        return NULL;
    }
    return g_canonicalize_filename(text, NULL);
}

char *normalize_folders(const char *text, GError **error)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    for (char **item = items; *item; item++)
        if (*g_strstrip(*item))
            g_ptr_array_add(folders, g_canonicalize_filename(*item, NULL));
    if (folders->len == 0) {
        fail_with(error, "no folder is given");
        return NULL;
    }
    return g_strjoinv(",", (char **)folders->pdata);
}

char *normalize_count(const char *text, GError **error)
{
    int64_t count = 0;
    return parse_integer(text, 0, INT32_MAX, &count, error) ? g_strdup_printf("%" PRId64, count)
                                                            : NULL;
}

char *normalize_signal(const char *text, GError **error)
{
    static const char *const free_signals[] = {"PWR",  "HUP",  "INT", "QUIT",  "TERM",
                                               "USR1", "USR2", "URG", "WINCH", NULL};
    const char *name = g_ascii_strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    unsigned choice = 0;
    return parse_choice(free_signals, name, &choice, error) ? g_strdup(free_signals[choice]) : NULL;
}

char *normalize_regex(const char *text, GError **error)
{
    g_autoptr(GRegex) regex = g_regex_new(text, 0, 0, error);
    return regex ? g_strdup(text) : NULL;
}

/* ZooKeeper's rule. It sees UTF-16, so that it refuses all beyond U+FFFF as surrogates. */
static bool is_znode_name(const char *name)
{
    if (!g_utf8_validate(name, -1, NULL) || g_str_equal(name, ".") || g_str_equal(name, ".."))
        return false;
    for (const char *at = name; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (g_unichar_iscntrl(c) || (c >= 0xd800 && c <= 0xf8ff) || c >= 0xfff0)
            return false;
    }
    return true;
}

char *normalize_znode_path(const char *text, GError **error)
{
    if (*text && *text != '/') {
        fail_with(error, "\"%s\" is not a znode path: it must start with /", text);
        return NULL;
    }
    g_autoptr(GString) path = g_string_new(NULL);
    g_auto(GStrv) names = g_strsplit(text, "/", -1);
    for (char **name = names; *name; name++) {
        if (!is_znode_name(*name)) {
            fail_with(error, "\"%s\" is not a znode path: ZooKeeper forbids the name \"%s\"", text,
                      *name);
            return NULL;
        }
        if (**name)
            g_string_append_printf(path, "/%s", *name);
    }
    return g_string_free(g_steal_pointer(&path), FALSE);
}
