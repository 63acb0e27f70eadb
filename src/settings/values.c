#include "settings/values.h"

#include <inttypes.h>
#include <string.h>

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

void setting_swap(const struct setting *row, struct settings *a, struct settings *b)
{
    static const size_t sizes[] = {
        [SETTING_TEXT] = sizeof(char *),      [SETTING_BOOLEAN] = sizeof(bool),
        [SETTING_CHOICE] = sizeof(unsigned),  [SETTING_INTEGER] = sizeof(int64_t),
        [SETTING_DURATION] = sizeof(int64_t), [SETTING_MEMORY] = sizeof(int64_t),
        [SETTING_SIZE] = sizeof(int64_t),     [SETTING_FAMILY] = sizeof(GTree *),
    };
    size_t size = sizes[row->type];
    int64_t kept;
    memcpy(&kept, G_STRUCT_MEMBER_P(a, row->offset), size);
    memcpy(G_STRUCT_MEMBER_P(a, row->offset), G_STRUCT_MEMBER_P(b, row->offset), size);
    memcpy(G_STRUCT_MEMBER_P(b, row->offset), &kept, size);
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
