/* inputs.h - gathers what the user wrote, as text, from every source. The names of flags, variables
 * and keys cannot collide, so one GTree holds them all. It maps each name to the struct input that
 * was given last. A JVM option that sets no key is there too, as in "-javaagent" or "-Dname". */
#pragma once

#include "settings/table.h"

#define KEY_PREFIX "spark."
#define PROPERTIES_FILE_FLAG "--properties-file"

struct input {
    char *name;
    char *value;
    char *written; /* the value before substitution, or NULL if there was none */
    char *source;  /* "FILE:LINE", "--conf" or the variable of JVM options; NULL for the others */
    bool from_file;
    bool referenced; /* by a ${...} in a key's value */
    bool refused;
    const char *problem; /* why its value cannot be decoded or substituted, or NULL; static */
};

struct input *input_new(const char *name, const char *value, const char *source);
void input_free(void *data);

/* An empty variable counts as unset, as it does in Spark's scripts. */
const char *variable_value(char **environment, const char *name);

/* The variable of JVM options that no daemon but this one reads. */
const char *own_options_variable(enum daemon daemon);

/* The path of the file @name in SPARK_CONF_DIR or SPARK_HOME/conf, or NULL if there is none. */
char *conf_file(char **environment, const char *name);

GTree *inputs_new(void);

/* Returns the new input, which belongs to @inputs. */
struct input *inputs_add(GTree *inputs, const char *name, const char *value, const char *source);

/* Adds the inputs from every source of @daemon, weakest first. If the command line has --help, it
 * sets @wants_help and reads no further. */
bool inputs_gather(GTree *inputs, enum daemon daemon, char **argv, char **environment,
                   bool *wants_help, GError **error);

/* Adds the keys of a properties file. */
bool inputs_read_file(GTree *inputs, const char *path, GError **error);

/* Call this before using a value. It fails for a line of a properties file that cannot be decoded,
 * or that has quotes or a trailing comment. Java keeps those in the value, which the writer seldom
 * means, and removing them would give the file another meaning than it has for Spark. */
bool input_check(const struct input *input, GError **error);

/* Of the inputs that set @row, returns the one with the highest precedence, or NULL. */
struct input *inputs_choose(GTree *inputs, const struct setting *row);

/* Puts the input's source and name in front of @error, and returns false. */
bool input_prefix_error(const struct input *input, GError **error);
