#include "settings/reload.h"

#include "base/error.h"
#include "base/problems.h"
#include "settings/inputs.h"
#include "settings/secrets.h"
#include "settings/values.h"

/* Text can hold a password, so only other values are shown. */
static void log_change(const char *name, const char *old, const char *new, bool shown, bool applied)
{
    g_autofree char *values = shown ? g_strdup_printf(" from %s to %s", old, new) : g_strdup("");
    if (applied)
        g_info("%s has changed%s", name, values);
    else
        g_warning("%s needs a restart to change%s", name, values);
}

static bool change_applies(const struct setting *row, bool stays_set)
{
    return row->reload == RELOAD_ALWAYS || (row->reload == RELOAD_IF_SET && stays_set);
}

/* Logs the members of @family that @other lacks and, with @values, those that differ there. */
static void log_members(const struct setting *row, GTree *family, GTree *other, bool values,
                        bool applied)
{
    for (GTreeNode *node = g_tree_node_first(family); node; node = g_tree_node_next(node)) {
        const char *value = g_tree_lookup(other, g_tree_node_key(node));
        g_autofree char *key = family_key(row, g_tree_node_key(node));
        if (!value || (values && !g_str_equal(value, g_tree_node_value(node))))
            log_change(key, NULL, NULL, false, applied);
    }
}

static void update_family(const struct setting *row, struct settings *settings,
                          struct settings *fresh)
{
    GTree *old = G_STRUCT_MEMBER(GTree *, settings, row->offset);
    GTree *new = G_STRUCT_MEMBER(GTree *, fresh, row->offset);
    bool applies = change_applies(row, g_tree_nnodes(old) > 0 && g_tree_nnodes(new) > 0);
    log_members(row, new, old, true, applies);
    log_members(row, old, new, false, applies);
    if (applies)
        setting_swap(row, settings, fresh);
}

static void update_value(const struct setting *row, struct settings *settings,
                         struct settings *fresh)
{
    g_autofree char *old = setting_format(row, settings);
    g_autofree char *new = setting_format(row, fresh);
    if (g_strcmp0(old, new) == 0)
        return;
    bool applies = change_applies(row, old && new);
    log_change(setting_name(row), old, new, row->type != SETTING_TEXT, applies);
    if (applies)
        setting_swap(row, settings, fresh);
}

static void update_keyring(struct keyring *keyring, struct keyring *fresh)
{
    if (keyring->count == 0 || fresh->count == 0)
        return; /* authentication cannot be turned on or off */
    if (keyring->count != fresh->count ||
        memcmp(keyring->ids + 1, fresh->ids + 1, (fresh->count - 1) * sizeof(secret_id)) != 0)
        g_info("the secrets in " ACCEPTED_SECRETS_KEY " have changed: %zu besides the main one",
               fresh->count - 1);
    if (!keyring_find(fresh, keyring->ids[0]))
        g_warning("the old main secret is no longer accepted, so daemons and apps that still have "
                  "it are shut out: list it in " ACCEPTED_SECRETS_KEY " until none has");
    struct keyring old = *keyring;
    *keyring = *fresh;
    *fresh = old;
}

void settings_update(struct settings *settings, struct settings *fresh)
{
    for (const struct setting *row = NULL; (row = setting_next(row, settings->origins->daemon));)
        (row->type == SETTING_FAMILY ? update_family : update_value)(row, settings, fresh);
    update_keyring(&settings->keyring, &fresh->keyring);
}

/* A pipe, such as the shell makes for <(...), would now be empty, or would block the loop. */
static bool can_read_again(const struct settings *settings, const char *name, GError **error)
{
    const struct input *file = g_tree_lookup(settings->origins->inputs, name);
    if (!file || g_file_test(file->value, G_FILE_TEST_IS_REGULAR) ||
        !g_file_test(file->value, G_FILE_TEST_EXISTS) || g_str_equal(file->value, "/dev/null"))
        return true;
    return fail_with(error, "%s: %s is not a regular file, so it cannot be read again", name,
                     file->value);
}

bool settings_reload(struct settings *settings, bool (*check)(const struct settings *, GError **))
{
    const struct setting_origins *origins = settings->origins;
    g_info("reloading the settings");
    g_autoptr(GError) error = NULL;
    g_autoptr(Settings) fresh = NULL;
    if (can_read_again(settings, PROPERTIES_FILE_FLAG, &error) &&
        can_read_again(settings, SECRET_FILE_KEY, &error) &&
        can_read_again(settings, ACCEPTED_SECRETS_KEY, &error))
        fresh = settings_load(origins->daemon, origins->argv, origins->environment, &error);
    if (!fresh || !check(fresh, &error)) {
        g_auto(GStrv) problems = problems_list(error);
        for (char **problem = problems; *problem; problem++)
            g_warning("the reload has failed, and changed nothing: %s", *problem);
        return false;
    }
    settings_update(settings, fresh);
    g_info("the settings are reloaded");
    return true;
}
