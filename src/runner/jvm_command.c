#include "runner/jvm_command.h"

#include <string.h>

#include "base/error.h"
#include "base/text_file.h"
#include "spark/module_flags.h"

static const char *variable_or_empty(char **environment, const char *name)
{
    const char *value = g_environ_getenv(environment, name);
    return value ? value : "";
}

char *own_java_program(GError **error)
{
    const char *home = g_getenv("JAVA_HOME");
    g_autofree char *ours = home && *home ? g_build_filename(home, "bin", "java", NULL)
                                          : g_find_program_in_path("java");
    if (!ours) {
        fail_with(error, "this worker has no JAVA_HOME, and no java on its PATH");
        return NULL;
    }
    return g_canonicalize_filename(ours, NULL);
}

/* In cluster mode a job brings the environment of the host that submitted it, so its JAVA_HOME may
 * not exist here. Its PATH is never searched, as in Spark. */
static char *java_program(char **environment, GError **error)
{
    const char *jobs_home = variable_or_empty(environment, "JAVA_HOME");
    g_autofree char *jobs = g_build_filename(jobs_home, "bin", "java", NULL);
    if (g_path_is_absolute(jobs) && g_file_test(jobs, G_FILE_TEST_IS_EXECUTABLE))
        return g_steal_pointer(&jobs);
    return own_java_program(error);
}

static char *conf_folder(const char *spark_home, char **environment)
{
    const char *folder = variable_or_empty(environment, "SPARK_CONF_DIR");
    return *folder ? g_strdup(folder) : g_build_filename(spark_home, "conf", NULL);
}

static bool add_options_file(GStrvBuilder *arguments, const char *conf, GError **error)
{
    g_autofree char *path = g_build_filename(conf, "java-opts", NULL);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    g_autofree char *text = text_file_read(path, error);
    if (!text)
        return false;

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (int i = 0; lines[i]; i++) {
        const char *line = g_strstrip(lines[i]);
        if (*line == '\0' || *line == '#')
            continue;
        g_auto(GStrv) options = NULL;
        if (!g_shell_parse_argv(line, NULL, &options, error)) {
            g_prefix_error(error, "%s, line %d: ", path, i + 1);
            return false;
        }
        g_strv_builder_addv(arguments, (const char **)options);
    }
    return true;
}

/* @paths are separated by colons. Each is added unless it is there already. */
static void add_paths(GPtrArray *class_path, const char *paths)
{
    g_auto(GStrv) entries = g_strsplit(paths, ":", -1);
    for (char **entry = entries; *entry; entry++) {
        bool lacks_slash =
            !g_str_has_suffix(*entry, "/") && g_file_test(*entry, G_FILE_TEST_IS_DIR);
        g_autofree char *path = g_strconcat(*entry, lacks_slash ? "/" : "", NULL);
        if (*path && !g_ptr_array_find_with_equal_func(class_path, path, g_str_equal, NULL))
            g_ptr_array_add(class_path, g_steal_pointer(&path));
    }
}

static bool add_spark_jars(GPtrArray *class_path, const char *spark_home, GError **error)
{
    g_autofree char *jars = g_build_filename(spark_home, "jars", NULL);
    g_autoptr(GDir) listing = g_dir_open(jars, 0, error);
    if (!listing) {
        g_prefix_error(error, "SPARK_HOME holds no Spark: ");
        return false;
    }
    /* Other jars bundle SLF4J classes of their own, and a wildcard has no order. So the real SLF4J
     * jar is listed ahead of the wildcard. */
    for (const char *name; (name = g_dir_read_name(listing));) {
        if (g_str_has_prefix(name, "slf4j-api-"))
            g_ptr_array_add(class_path, g_build_filename(jars, name, NULL));
    }
    g_autofree char *wildcard = g_build_filename(jars, "*", NULL);
    add_paths(class_path, wildcard);
    return true;
}

static bool holds_spark_4_or_later(const char *spark_home)
{
    g_autofree char *jars = g_build_filename(spark_home, "jars", NULL);
    g_autoptr(GDir) listing = g_dir_open(jars, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (g_pattern_match_simple("spark-core_*.jar", name))
            return !g_pattern_match_simple("spark-core_2.1?-3.*", name);
    }
    return false;
}

static char *build_class_path(const Fs__Command *command, const char *spark_home, const char *conf,
                              char **environment, GError **error)
{
    g_autoptr(GPtrArray) class_path = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    for (size_t i = 0; i < command->n_class_path; i++)
        add_paths(class_path, command->class_path[i]);
    add_paths(class_path, conf);
    if (!add_spark_jars(class_path, spark_home, error))
        return NULL;
    add_paths(class_path, variable_or_empty(environment, "HADOOP_CONF_DIR"));
    add_paths(class_path, variable_or_empty(environment, "YARN_CONF_DIR"));
    add_paths(class_path, variable_or_empty(environment, "SPARK_DIST_CLASSPATH"));
    return g_strjoinv(":", (char **)class_path->pdata);
}

GStrv jvm_command_line(const Fs__Command *command, int memory_mb, const char *spark_home,
                       char **environment, GError **error)
{
    if (!spark_home) {
        fail_with(error, "cannot run %s: this worker has no SPARK_HOME", command->main_class);
        return NULL;
    }
    g_autofree char *conf = conf_folder(spark_home, environment);
    g_autofree char *class_path = build_class_path(command, spark_home, conf, environment, error);
    g_autofree char *java = class_path ? java_program(environment, error) : NULL;
    if (!java)
        return NULL;
    g_autofree char *heap = g_strdup_printf("-Xmx%dM", memory_mb);

    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_strv_builder_add(arguments, java);
    if (!add_options_file(arguments, conf, error))
        return NULL;
    g_strv_builder_add_many(arguments, "-cp", class_path, heap, NULL);
    g_auto(GStrv) options =
        java_options_with_module_flags(command, holds_spark_4_or_later(spark_home));
    g_strv_builder_addv(arguments, (const char **)options);
    g_strv_builder_add(arguments, command->main_class);
    for (size_t i = 0; i < command->n_arguments; i++)
        g_strv_builder_add(arguments, command->arguments[i]);
    return g_strv_builder_end(arguments);
}
