/* table.h - the one definition of every setting.
 * A new one needs a field in fields.h, a row in the table and a row in docs/settings.md. */
#pragma once

#include "settings/fields.h"

#define BOTH_DAEMONS (DAEMON_MASTER | DAEMON_WORKER)

enum setting_type {
    SETTING_TEXT,     /* char * */
    SETTING_BOOLEAN,  /* bool */
    SETTING_CHOICE,   /* an enum */
    SETTING_INTEGER,  /* int64_t */
    SETTING_DURATION, /* int64_t, in ms */
    SETTING_MEMORY,   /* int64_t, in MiB */
    SETTING_SIZE,     /* int64_t, in bytes */
    SETTING_FAMILY,   /* GTree *; its key has a star */
};

/* Whether a change takes effect on a reload. If not, it needs a restart. */
enum setting_reload {
    RELOAD_NEVER,
    RELOAD_ALWAYS,
    RELOAD_IF_SET, /* its value can be replaced, but not added or removed */
};

struct alias {
    const char *word;
    const char *meaning;
};

struct setting {
    unsigned daemons;
    enum setting_type type;
    size_t offset; /* of its field in struct settings */
    enum setting_reload reload;

    /* The names by which it can be set, highest precedence first. It has at least one. */
    const char *operand;      /* what the usage line calls the positional argument */
    const char *flag;         /* with its dashes */
    const char *old_flag;     /* its first letter is its short form */
    const char *variables[5]; /* ends with NULL */
    const char *key;
    const char *old_key;
    bool key_beats_all;
    bool literal;            /* Spark does not substitute ${...} in the key's value */
    char letter;             /* the flag's short form */
    const char *placeholder; /* the flag's argument, in --help */

    int64_t least, most;        /* integers, durations and sizes */
    int64_t bare_ms;            /* durations: the unit of a bare number */
    const char *const *choices; /* in the enum's order; ends with NULL */
    char *(*normalize)(const char *text,
                       GError **error); /* text: checks it, returns what to keep */
    const struct alias *aliases;        /* other words for values; ends with an empty one */

    /* The default as a user would write it, or NULL for none. If there is a @derive, it works the
     * default out from the rows above, and @preset only describes it. */
    const char *preset;
    char *(*derive)(const struct settings *settings);
    const char *help;
};

extern const struct setting settings_table[];
extern const size_t settings_table_length;

/* Iterates over the rows that apply to one of @daemons. Pass NULL to get the first. Returns NULL
 * after the last. */
const struct setting *setting_next(const struct setting *row, unsigned daemons);

/* The name under which --help and `firesteel config` list it. */
const char *setting_name(const struct setting *row);

/* The row of either daemon that has @key, else the first family that does, else NULL. */
const struct setting *setting_find(const char *key);

/* A family is a row whose key has a star. These convert between a whole key and the part that the
 * star matches, such as "gpu". family_member() returns NULL if @key does not match. */
char *family_member(const struct setting *row, const char *key);
char *family_key(const struct setting *row, const char *member);

/* Where the values came from. */
struct setting_origins {
    enum daemon daemon;
    GTree *inputs; /* see inputs.h */
    GStrv argv;    /* these two are NULL unless it came from settings_load() */
    GStrv environment;
};
