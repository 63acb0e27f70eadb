#include "settings/listing.h"

#include <string.h>

#include "base/collections.h"
#include "base/log.h"
#include "settings/inputs.h"
#include "settings/redaction.h"
#include "settings/surroundings.h"
#include "settings/values.h"

#define MASTER_USAGE                        \
    "Usage: firesteel master [OPTION...]\n" \
    "Runs a master in the foreground.\n"
#define MASTER_EXAMPLE                                                               \
    "  firesteel master --port 7077 --conf spark.deploy.recoveryMode=ZOOKEEPER \\\n" \
    "                   --conf spark.deploy.zookeeper.url=localhost:2181\n"
#define WORKER_USAGE                                   \
    "Usage: firesteel worker [OPTION...] MASTER_URL\n" \
    "Runs a worker in the foreground.\n"
#define WORKER_EXAMPLE "  firesteel worker --cores 8 --memory 16g spark://localhost:7077\n"
#define GENERAL_OPTIONS                                                               \
    "  --properties-file FILE\n"                                                      \
    "      File of keys and values\n"                                                 \
    "      Default: spark-defaults.conf in SPARK_CONF_DIR, else in SPARK_HOME/conf\n" \
    "  --conf KEY=VALUE\n"                                                            \
    "      Sets a key; may be repeated\n"                                             \
    "  --help\n"                                                                      \
    "      Prints this text\n"
#define GENERAL_VARIABLES        \
    "  " SPARK_ENV_VARIABLE "\n" \
    "      A spark-env.sh to load first\n"

static bool is_on_command_line(const struct setting *row)
{
    return row->flag || row->operand;
}

static void append_names(GString *help, const struct setting *row)
{
    g_string_append(help, "  ");
    if (row->letter)
        g_string_append_printf(help, "-%c, ", row->letter);
    const char *name = setting_name(row);
    g_string_append(help, name);
    if (row->flag)
        g_string_append_printf(help, " %s", row->placeholder);
    if (row->old_flag)
        g_string_append_printf(help, ", %s", row->old_flag);
    for (const char *const *variable = row->variables; *variable; variable++)
        if (*variable != name)
            g_string_append_printf(help, ", %s", *variable);
    if (row->key && row->key != name)
        g_string_append_printf(help, ", %s", row->key);
    g_string_append_c(help, '\n');
}

static void append_help(GString *help, const struct setting *row)
{
    append_names(help, row);
    g_string_append_printf(help, "      %s\n", row->help);
    if (row->choices) {
        g_autofree char *choices = g_strjoinv(", ", (char **)row->choices);
        g_string_append_printf(help, "      One of: %s\n", choices);
    }
    if (row->preset)
        g_string_append_printf(help, "      Default: %s\n", row->preset);
}

char *settings_help(enum daemon daemon)
{
    GString *help = g_string_new(daemon == DAEMON_MASTER ? MASTER_USAGE : WORKER_USAGE);
    g_string_append(help, "\nCommand line:\n");
    for (const struct setting *row = NULL; (row = setting_next(row, daemon));) {
        if (is_on_command_line(row))
            append_help(help, row);
    }
    g_string_append(help, GENERAL_OPTIONS "\nKeys and environment variables:\n" GENERAL_VARIABLES);
    for (const struct setting *row = NULL; (row = setting_next(row, daemon));) {
        if (!is_on_command_line(row))
            append_help(help, row);
    }
    g_string_append(help, "\nExample:\n");
    g_string_append(help, daemon == DAEMON_MASTER ? MASTER_EXAMPLE : WORKER_EXAMPLE);
    return g_string_free(help, FALSE);
}

static const char *origin_of(const struct input *input)
{
    if (!input)
        return "default";
    return input->source ? input->source : input->name;
}

static void list_family(GPtrArray *listed, const struct setting *row,
                        const struct settings *settings)
{
    GTree *family = G_STRUCT_MEMBER(GTree *, settings, row->offset);
    for (GTreeNode *node = g_tree_node_first(family); node; node = g_tree_node_next(node)) {
        g_autofree char *key = family_key(row, g_tree_node_key(node));
        const struct input *input = g_tree_lookup(settings->origins->inputs, key);
        g_ptr_array_add(listed, input_new(key, g_tree_node_value(node), origin_of(input)));
    }
}

GPtrArray *settings_list(const struct settings *settings)
{
    const struct setting_origins *origins = settings->origins;
    GPtrArray *listed = g_ptr_array_new_with_free_func(input_free);
    for (const struct setting *row = NULL; (row = setting_next(row, origins->daemon));) {
        unsigned before = listed->len;
        if (row->type == SETTING_FAMILY)
            list_family(listed, row, settings);
        if (listed->len > before)
            continue;
        g_autofree char *value = setting_format(row, settings);
        const struct input *input = inputs_choose(origins->inputs, row);
        g_ptr_array_add(listed, input_new(setting_name(row), value, origin_of(input)));
    }
    return listed;
}

static char *shown_value(const struct input *setting, const GRegex *regex,
                         const struct keyring *keyring)
{
    if (!setting->value || !*setting->value)
        return g_strdup(setting->value ? "(empty)" : "(unset)");
    for (size_t i = 0; i < keyring->count; i++) {
        if (strstr(setting->value, keyring->secrets[i]))
            return g_strdup(REDACTED);
    }
    /* The regular expression contains words such as "secret", so it would hide itself. */
    if (g_str_equal(setting->name, "spark.redaction.regex"))
        return g_strdup(setting->value);
    return redact_value(regex, setting->name, setting->value);
}

static void replace_escaped(char **text, const char *raw)
{
    g_autofree char *old = *text;
    *text = text_escape(raw);
}

static void prepare_for_display(struct input *setting, const GRegex *regex,
                                const struct keyring *keyring)
{
    g_autofree char *value = shown_value(setting, regex, keyring);
    replace_escaped(&setting->name, setting->name);
    replace_escaped(&setting->value, value);
    replace_escaped(&setting->source, setting->source);
}

/* printf() would pad by bytes, not characters. */
static void append_cell(GString *text, const char *cell, glong width)
{
    g_string_append_printf(text, "%s%*s  ", cell, (int)(width - g_utf8_strlen(cell, -1)), "");
}

char *settings_describe(const struct settings *settings)
{
    g_autoptr(GRegex) regex = g_regex_new(settings->redaction_regex, 0, 0, NULL);
    g_autoptr(GPtrArray) listed = settings_list(settings);
    glong name_width = 0;
    glong value_width = 0;
    FOR_EACH_VALUE (struct input, setting, listed) {
        prepare_for_display(setting, regex, &settings->keyring);
        name_width = MAX(name_width, g_utf8_strlen(setting->name, -1));
        value_width = MAX(value_width, g_utf8_strlen(setting->value, -1));
    }

    GString *text = g_string_new(NULL);
    FOR_EACH_VALUE (struct input, setting, listed) {
        append_cell(text, setting->name, name_width);
        append_cell(text, setting->value, value_width);
        g_string_append_printf(text, "%s\n", setting->source);
    }
    return g_string_free(text, FALSE);
}
