/* arguments.h - the command line of a subcommand that talks to a cluster.
 * Options and operands may be mixed, up to a "--" or the name of a program. Bytes are kept as they
 * came, whatever the locale. */
#pragma once

#include <stdint.h>

#include "cli/command.h"

struct arguments {
    GHashTable *flags; /* name -> GPtrArray of its values, which ends with NULL */
    GStrv operands;
    bool is_spark_file; /* the first operand is a jar or a .py file, and came before any "--" */
};

/* Every flag that @command takes, as an array of const struct flag. */
GPtrArray *command_flags(const struct command *command);

/* The text of its --help. */
char *command_help(const struct command *command);

/* argv[0] is skipped. After an error, @arguments holds what was read before it. */
bool arguments_parse(struct arguments *arguments, const struct command *command, char **argv,
                     GError **error);
void arguments_clear(struct arguments *arguments);
typedef struct arguments Arguments;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

bool flag_is_set(const struct arguments *arguments, const char *name);

/* The last value given, or NULL. */
const char *flag_value(const struct arguments *arguments, const char *name);

/* Every value given, then NULL. */
const char *const *flag_values(const struct arguments *arguments, const char *name);

/* These leave the result alone if the flag was not given. An error names the flag. */
bool flag_number(const struct arguments *arguments, const char *name, int32_t least,
                 int32_t *number, GError **error);
bool flag_memory(const struct arguments *arguments, const char *name, int32_t *memory_mb,
                 GError **error);
bool flag_duration(const struct arguments *arguments, const char *name, int *ms, GError **error);
