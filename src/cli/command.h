/* command.h - the definition of a subcommand, which drives parsing, --help and completion. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum status {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_NO_LEADER = 3,
    STATUS_SIGNAL = 128, /* plus its number */
};

/* A list of these ends with one that has no name. */
struct flag {
    const char *name;
    const char *placeholder; /* for its value; NULL if it takes none */
    const char *help;
    char letter;
};

/* What a command's operands may be. */
enum operand {
    OPERAND_WORKER = 1 << 0,
    OPERAND_APP = 1 << 1,
    OPERAND_DRIVER = 1 << 2,
    OPERAND_ENDED = 1 << 3,      /* completion also offers those that have ended */
    OPERAND_PROGRAM = 1 << 4,    /* a program; all that follows it is its own arguments */
    OPERAND_SPARK_FILE = 1 << 5, /* in place of a program; options may follow it */
    OPERAND_MANY = 1 << 6,
    OPERAND_ANY = 1 << 7, /* any words or none, which the command checks itself */
};

struct invocation;

/* Either function returns the exit status. If it sets @error, main() prints that as one line. */
struct command {
    const char *name;
    const char *summary;

    /* For a command that parses its own arguments. argv[0] is its name. If .details is NULL, it
     * must handle --help itself. */
    int (*main)(char **argv, GError **error);

    /* For a command that talks to a cluster. Its arguments are parsed for it. */
    int (*run)(struct invocation *invocation, GError **error);
    bool offline; /* it talks to no master, so no client is made for it */
    unsigned operands;
    const struct flag *flags[2]; /* beside the common ones; either may be NULL */

    /* For --help */
    const char *usage[2]; /* what follows the options; the second form may be NULL */
    const char *details;
    const char *example;
};
