#include "settings/inputs.h"

#include <string.h>

#include "base/collections.h"
#include "base/error.h"
#include "base/units.h"
#include "settings/properties.h"

/* What is left of a command line once the table's flags have become inputs. */
struct command_line {
    char **words; /* the program's name, then the operands */
    char *properties_file;
    char **confs;
    gboolean help;
};

static void command_line_clear(struct command_line *line)
{
    g_strfreev(line->words);
    g_free(line->properties_file);
    g_strfreev(line->confs);
}
typedef struct command_line CommandLine;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandLine, command_line_clear)

struct input *input_new(const char *name, const char *value, const char *source)
{
    struct input *input = g_new(struct input, 1);
    *input = (struct input){g_strdup(name), g_strdup(value), .source = g_strdup(source)};
    return input;
}

void input_free(void *data)
{
    struct input *input = data;
    g_free(input->name);
    g_free(input->value);
    g_free(input->written);
    g_free(input->source);
    g_free(input);
}

GTree *inputs_new(void)
{
    return string_tree_new(NULL, input_free);
}

struct input *inputs_add(GTree *inputs, const char *name, const char *value, const char *source)
{
    struct input *input = input_new(name, value, source);
    g_tree_replace(inputs, input->name, input);
    return input;
}

/* Without "=" the value is empty, as it is for Java's -D. */
static void add_assignment(GTree *inputs, const char *assignment, const char *source)
{
    g_auto(GStrv) parts = g_strsplit(assignment, "=", 2);
    inputs_add(inputs, g_strstrip(parts[0]), parts[1] ? g_strstrip(parts[1]) : "", source);
}

const char *variable_value(char **environment, const char *name)
{
    const char *value = g_environ_getenv(environment, name);
    return value && *value ? value : NULL;
}

const char *own_options_variable(enum daemon daemon)
{
    return daemon == DAEMON_MASTER ? "SPARK_MASTER_OPTS" : "SPARK_WORKER_OPTS";
}

char *conf_file(char **environment, const char *name)
{
    const char *conf_dir = variable_value(environment, "SPARK_CONF_DIR");
    const char *home = variable_value(environment, "SPARK_HOME");
    if (!conf_dir && !home)
        return NULL;
    g_autofree char *path = conf_dir ? g_build_filename(conf_dir, name, NULL)
                                     : g_build_filename(home, "conf", name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : NULL;
}

static void add_flag(GOptionContext *context, const char *flag, char letter, char **value)
{
    const GOptionEntry entry[] = {
        {flag + strlen("--"), letter, .arg = G_OPTION_ARG_FILENAME, .arg_data = value},
        {0},
    };
    g_option_context_add_main_entries(context, entry, NULL);
}

/* Each argument is declared as a file name, because GLib converts other strings from the locale's
 * encoding, and we want the bytes unchanged. */
static bool read_flags(GTree *inputs, enum daemon daemon, struct command_line *line, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    const GOptionEntry general[] = {
        {"properties-file", .arg = G_OPTION_ARG_FILENAME, .arg_data = &line->properties_file},
        {"conf", .arg = G_OPTION_ARG_FILENAME_ARRAY, .arg_data = &line->confs},
        {"help", .arg = G_OPTION_ARG_NONE, .arg_data = &line->help},
        {0},
    };
    g_option_context_add_main_entries(context, general, NULL);

    g_autofree char **values = g_new0(char *, settings_table_length);
    for (const struct setting *row = NULL; (row = setting_next(row, daemon));) {
        char **value = &values[row - settings_table];
        if (row->flag)
            add_flag(context, row->flag, row->letter, value);
        if (row->old_flag)
            add_flag(context, row->old_flag, row->old_flag[strlen("--")], value);
    }
    if (!g_option_context_parse_strv(context, &line->words, error))
        return false;

    for (const struct setting *row = NULL; (row = setting_next(row, daemon));) {
        g_autofree char *value = values[row - settings_table];
        if (value)
            inputs_add(inputs, row->flag, value, NULL);
    }
    return true;
}

static bool read_operands(GTree *inputs, enum daemon daemon, char **operands, GError **error)
{
    for (const struct setting *row = NULL; (row = setting_next(row, daemon));) {
        if (!row->operand)
            continue;
        if (!*operands)
            return fail_with(error, "%s is missing. %s", row->operand, row->help);
        inputs_add(inputs, row->operand, *operands++, NULL);
    }
    if (*operands)
        return fail_with(error, "unexpected argument \"%s\"", *operands);
    return true;
}

/* For a service named spark-master, each pod gets SPARK_MASTER_PORT=tcp://10.0.0.5:8080. */
static bool is_service_link(const char *name, const char *value)
{
    return g_str_has_suffix(name, "_PORT") && strstr(value, "://");
}

static void read_variables(GTree *inputs, enum daemon daemon, char **environment)
{
    for (const struct setting *row = NULL; (row = setting_next(row, daemon));) {
        for (const char *const *name = row->variables; *name; name++) {
            const char *value = variable_value(environment, *name);
            if (value && is_service_link(*name, value))
                g_warning("%s=%s is ignored: Kubernetes sets it for a service of that name", *name,
                          value);
            else if (value)
                inputs_add(inputs, *name, value, NULL);
        }
    }
}

/* A secret that was pasted onto a line of its own is parsed as a key. So the warning about an
 * ignored line quotes its key only if that looks like a real one. */
static bool may_be_pasted_secret(const struct property *property)
{
    return !g_str_has_prefix(property->key, "SPARK_") &&
           (!strchr(property->key, '.') || !*property->value || property->problem);
}

bool inputs_read_file(GTree *inputs, const char *path, GError **error)
{
    g_autoptr(GPtrArray) properties = properties_read(path, error);
    if (!properties)
        return false;
    FOR_EACH_VALUE (struct property, property, properties) {
        g_autofree char *source = g_strdup_printf("%s:%u", path, property->line);
        if (g_str_has_prefix(property->key, KEY_PREFIX)) {
            struct input *input = inputs_add(inputs, property->key, property->value, source);
            input->from_file = true;
            input->problem = property->problem;
        } else {
            g_warning("%s: %s is ignored: keys start with \"" KEY_PREFIX "\"", source,
                      may_be_pasted_secret(property) ? "this line" : property->key);
        }
    }
    return true;
}

static bool read_default_file(GTree *inputs, char **environment, GError **error)
{
    g_autofree char *path = conf_file(environment, "spark-defaults.conf");
    return !path || inputs_read_file(inputs, path, error);
}

static bool is_key(const char *text)
{
    return g_str_has_prefix(text, KEY_PREFIX) || g_str_has_prefix(text, "zookeeper.");
}

/* Only the name of an option other than -D is kept, since its argument may be a secret. */
static void add_java_option(GTree *inputs, const char *option, const char *source)
{
    g_autofree char *name = g_strndup(option, strcspn(option, ":="));
    if (g_str_has_prefix(option, "-D"))
        add_assignment(inputs, is_key(option + strlen("-D")) ? option + strlen("-D") : option,
                       source);
    else if (*option == '-' && !g_str_has_prefix(option, "--"))
        inputs_add(inputs, name, "", source);
    else if (is_key(option))
        g_warning("%s: %s is ignored: put -D before it", source, name);
}

static bool read_java_options(GTree *inputs, char **environment, const char *name, GError **error)
{
    const char *options = variable_value(environment, name);
    if (!options)
        return true;
    g_auto(GStrv) words = parse_options(options, error);
    if (!words) {
        g_prefix_error(error, "%s: ", name);
        return false;
    }
    for (char **word = words; *word; word++) {
        bool split = g_str_equal(*word, "-D") && word[1]; /* as Hadoop's tools take it */
        g_autofree char *option = split ? g_strconcat("-D", *++word, NULL) : g_strdup(*word);
        add_java_option(inputs, option, name);
    }
    return true;
}

/* An error quotes only the key, since the value may be a secret. */
static bool check_confs(char **confs, GError **error)
{
    for (char **conf = confs; conf && *conf; conf++) {
        int shown = (int)strcspn(*conf, "=: \t");
        if (!g_str_has_prefix(*conf, KEY_PREFIX) ||
            (*conf)[shown + strspn(*conf + shown, " \t")] != '=')
            return fail_with(error, "--conf: \"%.*s%s\" is not " KEY_PREFIX "KEY=VALUE", shown,
                             *conf, (*conf)[shown] ? "..." : "");
    }
    return true;
}

static bool read_keys(GTree *inputs, enum daemon daemon, const struct command_line *line,
                      char **environment, GError **error)
{
    if (line->properties_file)
        inputs_add(inputs, PROPERTIES_FILE_FLAG, line->properties_file, NULL);
    bool file_is_read = line->properties_file
                            ? inputs_read_file(inputs, line->properties_file, error)
                            : read_default_file(inputs, environment, error);
    if (!file_is_read || !read_java_options(inputs, environment, "SPARK_DAEMON_JAVA_OPTS", error) ||
        !read_java_options(inputs, environment, own_options_variable(daemon), error))
        return false;
    for (char **conf = line->confs; conf && *conf; conf++)
        add_assignment(inputs, *conf, "--conf");
    return true;
}

bool inputs_gather(GTree *inputs, enum daemon daemon, char **argv, char **environment,
                   bool *wants_help, GError **error)
{
    g_auto(CommandLine) line = {.words = g_strdupv(argv)};
    if (!read_flags(inputs, daemon, &line, error))
        return false;
    *wants_help = line.help;
    if (line.help)
        return true;
    read_variables(inputs, daemon, environment);
    /* --conf is checked before the operands. Otherwise "--conf KEY VALUE" would fail with an error
     * that quotes VALUE, which may be a secret, as an unexpected argument. */
    return check_confs(line.confs, error) && read_operands(inputs, daemon, line.words + 1, error) &&
           read_keys(inputs, daemon, &line, environment, error);
}

struct input *inputs_choose(GTree *inputs, const struct setting *row)
{
    const char *names[] = {
        row->key_beats_all ? row->key : NULL,
        row->operand,
        row->flag,
        row->variables[0],
        row->variables[1],
        row->variables[2],
        row->variables[3],
        row->key,
        row->old_key,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        struct input *input = names[i] ? g_tree_lookup(inputs, names[i]) : NULL;
        if (input)
            return input;
    }
    return NULL;
}

bool input_check(const struct input *input, GError **error)
{
    const char *value = input->written ? input->written : input->value;
    if (input->problem)
        return fail_with(error, "%s", input->problem);
    if (!input->from_file)
        return true;
    if (*value == '#' || strstr(value, " #") || strstr(value, "\t#"))
        return fail_with(error, "the comment would be part of the value: give it its own line");
    if (*value == '"' || *value == '\'')
        return fail_with(error, "the quotes would be part of the value: remove them");
    return true;
}

bool input_prefix_error(const struct input *input, GError **error)
{
    g_prefix_error(error, "%s: ", input->name);
    if (input->source)
        g_prefix_error(error, "%s: ", input->source);
    return false;
}
