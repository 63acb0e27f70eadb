#include "cli/spark_job.h"

#include "base/collections.h"
#include "base/error.h"
#include "cli/job.h"
#include "client/inputs.h"
#include "settings/inputs.h"
#include "settings/properties.h"
#include "submission/submission.h"

#define NAME_KEY "spark.app.name"

bool spark_job_is_meant(const struct arguments *arguments)
{
    return arguments->is_spark_file || flag_is_set(arguments, "class") ||
           flag_is_set(arguments, "conf");
}

static GHashTable *table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static bool check_texts(const char *what, const char *const *texts, GError **error)
{
    while (*texts && check_text(what, *texts, error))
        texts++;
    return !*texts;
}

/* Adds each NAME=VALUE of a flag to @table, with the name put between @before and @after. */
static bool add_assignments(GHashTable *table, const struct arguments *arguments, const char *flag,
                            const char *before, const char *after, GError **error)
{
    g_autofree char *what = g_strconcat("a value of --", flag, NULL);
    for (const char *const *entry = flag_values(arguments, flag); *entry; entry++) {
        g_auto(GStrv) parts = split_assignment(what, *entry, error);
        if (!parts)
            return false;
        g_hash_table_insert(table, g_strconcat(before, parts[0], after, NULL), g_strdup(parts[1]));
    }
    return true;
}

/* spark-submit takes only Spark's keys from spark-defaults.conf. Its --master overrides the one
 * there, and in cluster mode it drops the driver's host, which is that of this machine. */
static bool is_usable_default(const char *key)
{
    return g_str_has_prefix(key, "spark.") && !g_str_equal(key, "spark.master") &&
           !g_str_equal(key, "spark.driver.host");
}

/* Adds the keys that no flag has set, from --properties-file or else from spark-defaults.conf. It
 * goes backwards, since the last of repeated keys wins. */
static bool add_file(GHashTable *properties, const struct arguments *arguments, GError **error)
{
    const char *named = flag_value(arguments, "properties-file");
    g_auto(GStrv) environment = g_get_environ();
    g_autofree char *path = named ? g_strdup(named) : conf_file(environment, "spark-defaults.conf");
    if (!path)
        return true;
    g_autoptr(GPtrArray) entries = properties_read(path, error);
    if (!entries)
        return false;
    for (unsigned i = entries->len; i-- > 0;) {
        const struct property *entry = entries->pdata[i];
        if (g_hash_table_contains(properties, entry->key) ||
            (!named && !is_usable_default(entry->key)))
            continue;
        if (!entry->problem)
            g_hash_table_insert(properties, g_strdup(entry->key), g_strdup(entry->value));
        else if (g_str_has_prefix(entry->key, "spark."))
            return fail_with(error, "%s:%u: %s", path, entry->line, entry->problem);
    }
    return true;
}

/* Adds only the flags that were given, so that a flag's default does not override a --conf. */
static bool add_job_flags(GHashTable *properties, const struct arguments *arguments, GError **error)
{
    struct firesteel_job job = FIRESTEEL_JOB_INIT;
    if (!job_read_flags(&job, arguments, error) || !check_text("--name", job.name, error) ||
        !check_text("--queue", job.queue, error))
        return false;
    const struct {
        const char *flag;
        const char *key;
        char *value;
    } settings[] = {
        {"name", NAME_KEY, g_strdup(job.name)},
        {"cores", "spark.driver.cores", g_strdup_printf("%d", job.cores)},
        {"memory", "spark.driver.memory", g_strdup_printf("%dm", job.memory_mb)},
        {"gpus", "spark.driver.resource.gpu.amount", g_strdup_printf("%d", job.gpus)},
        {"supervise", "spark.driver.supervise", g_strdup("true")},
        {"queue", "spark.executorEnv." QUEUE_VARIABLE, g_strdup(job.queue)},
        {"priority", "spark.executorEnv." PRIORITY_VARIABLE,
         g_strdup_printf("%d", (int)job.priority)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        if (flag_is_set(arguments, settings[i].flag))
            g_hash_table_insert(properties, g_strdup(settings[i].key), settings[i].value);
        else
            g_free(settings[i].value);
    }
    return add_assignments(properties, arguments, "resource", "spark.driver.resource.", ".amount",
                           error);
}

/* The driver sees its queue and its priority as its executors do. */
static void add_queue_variables(GHashTable *environment, GHashTable *properties)
{
    for (const char *const *name = (const char *[]){QUEUE_VARIABLE, PRIORITY_VARIABLE, NULL}; *name;
         name++) {
        g_autofree char *key = g_strconcat("spark.executorEnv.", *name, NULL);
        const char *value = g_hash_table_lookup(properties, key);
        if (value)
            g_hash_table_insert(environment, g_strdup(*name), g_strdup(value));
    }
}

/* Nothing is uploaded, so the workers need a URL or an absolute path. An absolute path is not
 * checked, since it may exist only on the workers. A relative path must exist here. */
static char *locate(const char *file, GError **error)
{
    if (g_uri_peek_scheme(file) || g_path_is_absolute(file))
        return g_strdup(file);
    if (g_file_test(file, G_FILE_TEST_IS_REGULAR))
        return g_canonicalize_filename(file, NULL);
    fail_with(error, "there is no file %s", file);
    return NULL;
}

Fs__DriverDescription *spark_job_describe(const struct arguments *arguments, const char *master_url,
                                          GError **error)
{
    const char *const *operands = (const char *const *)arguments->operands;
    const char *main_class = flag_value(arguments, "class");
    g_autoptr(GHashTable) properties = table_new();
    g_autoptr(GHashTable) environment = table_new();
    g_autofree char *resource = locate(*operands, error);
    if (!resource || !check_text("the file's name", resource, error) ||
        !check_texts("an argument", operands + 1, error) ||
        !check_text("--class", main_class, error) ||
        !add_assignments(properties, arguments, "conf", "", "", error) ||
        !add_job_flags(properties, arguments, error) || !add_file(properties, arguments, error) ||
        !add_assignments(environment, arguments, "env", "", "", error))
        return NULL;
    add_queue_variables(environment, properties);

    if (resource_is_python(resource))
        main_class = NULL; /* spark-submit ignores it too */
    /* Spark will not start without an app name, and spark-submit defaults it to the main class. */
    if (main_class && !g_hash_table_contains(properties, NAME_KEY))
        g_hash_table_insert(properties, g_strdup(NAME_KEY), g_strdup(main_class));
    const struct submission submission = {
        .master_url = master_url,
        .resource = resource,
        .main_class = main_class,
        .arguments = operands + 1,
        .properties = properties,
        .environment = environment,
    };
    g_autoptr(Fs__DriverDescription) described = submission_describe(&submission, error);
    if (!described)
        return NULL;
    Fs__DriverDescription named = *described;
    if (g_hash_table_contains(properties, NAME_KEY))
        named.name = g_hash_table_lookup(properties, NAME_KEY);
    return pb_copy(&named);
}
