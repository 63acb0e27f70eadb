#include "cli/arguments.h"

#include <getopt.h>

#include "base/collections.h"
#include "base/error.h"
#include "base/units.h"

enum {
    OPERAND = 1, /* as getopt reports one */
    FIRST_CODE = 256,
};

static const struct flag client_flags[] = {
    {"master", "URL", "spark://HOST:PORT,... (default: $FIRESTEEL_MASTER)", 0},
    {"timeout", "TIME", "How long to wait for a leader (default: 30s)", 0},
    {"json", NULL, "Print JSON", 0},
    {0},
};

static const struct flag common_flags[] = {
    {"secret-file", "F", "The cluster's secret (default: $FIRESTEEL_SECRET_FILE)", 0},
    {"properties-file", "F", "Spark properties that give the secret", 0},
    {"help", NULL, "Print this text", 'h'},
    {0},
};

GPtrArray *command_flags(const struct command *command)
{
    const struct flag *lists[] = {command->flags[0], command->flags[1],
                                  command->offline ? NULL : client_flags, common_flags};
    GPtrArray *flags = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (const struct flag *flag = lists[i]; flag && flag->name; flag++)
            g_ptr_array_add(flags, (void *)flag);
    }
    return flags;
}

static void append_usage(GString *help, const struct command *command, const char *lead,
                         const char *usage)
{
    g_string_append_printf(help, "%6s firesteel %s%s%s%s\n", lead, command->name,
                           command->run ? " [OPTION...]" : "", usage ? " " : "",
                           usage ? usage : "");
}

static void append_options(GString *help, const struct command *command)
{
    g_string_append(help, "\nOptions:\n");
    g_autoptr(GPtrArray) flags = command_flags(command);
    FOR_EACH_VALUE (const struct flag, flag, flags) {
        g_autofree char *letter = flag->letter ? g_strdup_printf("-%c,", flag->letter) : NULL;
        g_autofree char *words = g_strjoin(" ", flag->name, flag->placeholder, NULL);
        g_string_append_printf(help, "  %3s --%-17s  %s\n", letter ? letter : "", words,
                               flag->help);
    }
}

char *command_help(const struct command *command)
{
    GString *help = g_string_new(NULL);
    append_usage(help, command, "Usage:", command->usage[0]);
    if (command->usage[1])
        append_usage(help, command, "", command->usage[1]);
    g_string_append_printf(help, "\n%s.\n%s\n", command->summary, command->details);
    if (command->run)
        append_options(help, command);
    g_string_append_printf(help, "\nExample:\n  %s\n", command->example);
    return g_string_free(help, FALSE);
}

/* ---- Parsing ---- */

/* A command's flags, as getopt wants them. */
struct syntax {
    GPtrArray *flags;
    struct option *options;
    GString *letters;
};

static struct syntax syntax_of(const struct command *command)
{
    GPtrArray *flags = command_flags(command);
    struct syntax syntax = {flags, g_new0(struct option, flags->len + 1), g_string_new("-:")};
    for (unsigned i = 0; i < flags->len; i++) {
        const struct flag *flag = flags->pdata[i];
        syntax.options[i] =
            (struct option){flag->name, flag->placeholder != NULL,
                            .val = flag->letter ? flag->letter : FIRST_CODE + (int)i};
        if (flag->letter)
            g_string_append_printf(syntax.letters, "%c%s", flag->letter,
                                   flag->placeholder ? ":" : "");
    }
    return syntax;
}

static void syntax_clear(struct syntax *syntax)
{
    g_ptr_array_unref(syntax->flags);
    g_free(syntax->options);
    g_string_free(syntax->letters, TRUE);
}
typedef struct syntax Syntax;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Syntax, syntax_clear)

static const char *name_of(const struct syntax *syntax, int code)
{
    const struct option *option = syntax->options;
    while (option->name && option->val != code)
        option++;
    return option->name;
}

static void set_flag(struct arguments *arguments, const char *name, const char *value)
{
    GPtrArray *values = g_hash_table_lookup(arguments->flags, name);
    if (!values) {
        values = g_ptr_array_new_null_terminated(1, g_free, TRUE);
        g_hash_table_insert(arguments->flags, (char *)name, values);
    }
    g_ptr_array_add(values, g_strdup(value ? value : ""));
}

static bool names_spark_file(const char *operand)
{
    return g_regex_match_simple("\\.(jar|py)(\\?.*)?$", operand, G_REGEX_RAW, 0);
}

/* getopt accepts any prefix of a long option. We refuse those, because the user may have meant an
 * option of their own program that happens to be such a prefix. */
static bool is_abbreviated(const char *word, const char *name)
{
    return name && g_str_has_prefix(word, "--") && !g_str_has_prefix(word + strlen("--"), name);
}

/* Explains what is wrong with @word, for which getopt has just returned @code. */
static bool refuse(const struct arguments *arguments, const struct syntax *syntax, int code,
                   const char *word, GError **error)
{
    const char *name = code == '?' || code == ':' ? name_of(syntax, optopt) : NULL;
    if (name)
        return fail_with(error, "--%s %s", name, code == ':' ? "needs a value" : "takes no value");
    return fail_with(error, "unknown option %s%s", word,
                     arguments->is_spark_file ? "; the application's own go after --" : "");
}

static bool read_words(struct arguments *arguments, const struct command *command, char **argv,
                       GStrvBuilder *operands, GError **error)
{
    g_auto(Syntax) syntax = syntax_of(command);
    int count = (int)g_strv_length(argv);
    optind = 0; /* starts afresh */
    for (bool at_program = false; !at_program;) {
        const char *word = argv[MAX(optind, 1)];
        int code = getopt_long(count, argv, syntax.letters->str, syntax.options, NULL);
        if (code == -1)
            break;
        if (code == '?' || code == ':' || is_abbreviated(word, name_of(&syntax, code)))
            return refuse(arguments, &syntax, code, word, error);
        if (code != OPERAND) {
            set_flag(arguments, name_of(&syntax, code), optarg);
            continue;
        }
        g_strv_builder_add(operands, word);
        arguments->is_spark_file |=
            command->operands & OPERAND_SPARK_FILE && names_spark_file(word);
        at_program = command->operands & OPERAND_PROGRAM && !arguments->is_spark_file;
    }
    g_strv_builder_addv(operands, (const char **)argv + optind);
    return true;
}

static bool check_operands(GStrv operands, const struct command *command, GError **error)
{
    unsigned count = g_strv_length(operands);
    unsigned least = command->operands != 0;
    if (command->operands & OPERAND_ANY)
        return true;
    if (count < least && command->operands & OPERAND_PROGRAM)
        return fail_with(error, "no COMMAND is given; it goes after --");
    if (count < least)
        return fail_with(error, "no id is given: firesteel %s %s", command->name, *command->usage);
    return count == least || command->operands & (OPERAND_MANY | OPERAND_PROGRAM) ||
           fail_with(error, "unexpected argument %s", operands[least]);
}

bool arguments_parse(struct arguments *arguments, const struct command *command, char **argv,
                     GError **error)
{
    *arguments = (struct arguments){
        .flags =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref),
    };
    g_autoptr(GStrvBuilder) operands = g_strv_builder_new();
    bool read = read_words(arguments, command, argv, operands, error);
    arguments->operands = g_strv_builder_end(operands);
    return read &&
           (flag_is_set(arguments, "help") || check_operands(arguments->operands, command, error));
}

void arguments_clear(struct arguments *arguments)
{
    g_clear_pointer(&arguments->flags, g_hash_table_unref);
    g_clear_pointer(&arguments->operands, g_strfreev);
}

/* ---- Values ---- */

bool flag_is_set(const struct arguments *arguments, const char *name)
{
    return g_hash_table_contains(arguments->flags, name);
}

const char *flag_value(const struct arguments *arguments, const char *name)
{
    const GPtrArray *values = g_hash_table_lookup(arguments->flags, name);
    return values ? values->pdata[values->len - 1] : NULL;
}

const char *const *flag_values(const struct arguments *arguments, const char *name)
{
    static const char *const none[] = {NULL};
    const GPtrArray *values = g_hash_table_lookup(arguments->flags, name);
    return values ? (const char *const *)values->pdata : none;
}

static bool blame(const char *name, GError **error)
{
    g_prefix_error(error, "--%s: ", name);
    return false;
}

bool flag_number(const struct arguments *arguments, const char *name, int32_t least,
                 int32_t *number, GError **error)
{
    const char *text = flag_value(arguments, name);
    int64_t value = *number;
    if (text && !parse_integer(text, least, INT32_MAX, &value, error))
        return blame(name, error);
    *number = (int32_t)value;
    return true;
}

/* A bare number is MiB, as in spark-submit's --executor-memory. */
bool flag_memory(const struct arguments *arguments, const char *name, int32_t *memory_mb,
                 GError **error)
{
    const char *text = flag_value(arguments, name);
    int64_t value = *memory_mb;
    if (text && !parse_memory(text, MIB, &value, error))
        return blame(name, error);
    *memory_mb = (int32_t)value;
    return true;
}

bool flag_duration(const struct arguments *arguments, const char *name, int *ms, GError **error)
{
    const char *text = flag_value(arguments, name);
    int64_t value = *ms;
    if (text && !parse_duration(text, 1000, &value, error))
        return blame(name, error);
    *ms = (int)MIN(value, INT_MAX);
    return true;
}
