#include "runner/driver_command.h"

#include <string.h>

#include "base/address.h"
#include "base/collections.h"

#define MASTER_KEY "spark.master="

static gboolean is_same_address(const void *one, const void *other)
{
    const struct address *a = one, *b = other;
    return a->port == b->port && g_str_equal(a->host, b->host);
}

static bool lacks_a_master(const char *drivers_url, const char *workers_url)
{
    g_autoptr(GPtrArray) drivers = address_parse_masters(drivers_url, NULL);
    g_autoptr(GPtrArray) workers = address_parse_masters(workers_url, NULL);
    if (!drivers || !workers || !g_str_has_prefix(drivers_url, "spark://"))
        return false;
    FOR_EACH_VALUE (struct address, master, workers) {
        if (!g_ptr_array_find_with_equal_func(drivers, master, is_same_address, NULL))
            return true;
    }
    return false;
}

/* The first of @words that starts with @prefix, or NULL. A later one is the user's own. */
static char **find_prefixed(GStrv words, const char *prefix)
{
    while (*words && !g_str_has_prefix(*words, prefix))
        words++;
    return *words ? words : NULL;
}

void driver_use_workers_masters(GStrv java_options, GStrv arguments, const char *master_url)
{
    char **option = find_prefixed(java_options, "-D" MASTER_KEY);
    if (!option || !lacks_a_master(*option + strlen("-D" MASTER_KEY), master_url))
        return;
    /* A nested spark-submit has the same property after a --conf. */
    char **argument = find_prefixed(arguments, MASTER_KEY);
    if (argument && g_str_equal(*argument, *option + strlen("-D"))) {
        g_free(*argument);
        *argument = g_strconcat(MASTER_KEY, master_url, NULL);
    }
    g_free(*option);
    *option = g_strconcat("-D" MASTER_KEY, master_url, NULL);
}

bool variable_names_absent_paths(const char *name, const char *value)
{
    static const char *const names[] = {
        "JAVA_HOME",     "SPARK_CONF_DIR", "HADOOP_HOME",     "HADOOP_CONF_DIR",
        "YARN_CONF_DIR", "KRB5_CONFIG",    "LD_LIBRARY_PATH", NULL};
    if (!*value || !g_strv_contains(names, name))
        return false;
    g_auto(GStrv) paths = g_strsplit(value, ":", -1);
    for (char **path = paths; *path; path++) {
        /* A relative path starts from the driver's folder, which has yet to be made. */
        if (**path && (!g_path_is_absolute(*path) || g_file_test(*path, G_FILE_TEST_EXISTS)))
            return false;
    }
    return true;
}
