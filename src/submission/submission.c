#include "submission/submission.h"

#include "base/error.h"
#include "base/units.h"
#include "submission/submit_arguments.h"
#include "submission/submitter.h"

#define DRIVER_WRAPPER "org.apache.spark.deploy.worker.DriverWrapper"
#define SPARK_SUBMIT "org.apache.spark.deploy.SparkSubmit"
#define RESOURCE_PREFIX "spark.driver.resource."
#define AMOUNT_SUFFIX ".amount"

static GPtrArray *strings_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

static void add_strings(GPtrArray *list, const char *const *strings)
{
    for (; strings && *strings; strings++)
        g_ptr_array_add(list, g_strdup(*strings));
}

#define ADD_STRINGS(list, ...) add_strings(list, (const char *const[]){__VA_ARGS__, NULL})

/* Borrows the keys. They are sorted so that the same input always gives the same description. */
static GList *sorted_keys(GHashTable *table)
{
    return table ? g_list_sort(g_hash_table_get_keys(table), (GCompareFunc)g_strcmp0) : NULL;
}

static bool is_given(const char *text)
{
    return text && *text;
}

/* ---- What runs ---- */

static char *file_name(const char *resource)
{
    const char *query = g_uri_peek_scheme(resource) ? strchr(resource, '?') : NULL;
    g_autofree char *path = query ? g_strndup(resource, query - resource) : g_strdup(resource);
    return g_path_get_basename(path);
}

bool resource_is_python(const char *resource)
{
    g_autofree char *name = resource ? file_name(resource) : NULL;
    return name && g_str_has_suffix(name, ".py");
}

/* Whether spark-submit must be told to run the resource: a .py file, or a jar whose manifest names
 * the main class.
 *
 * Spark runs the main class whatever the resource is, and so do we, except where Spark could only
 * fail: if a .py file comes with a placeholder for a class, or with SparkSubmit and no application
 * among the arguments. */
static bool resource_holds_main(const struct submission *submission)
{
    const char *main_class = submission->main_class;
    if (!is_given(main_class))
        return true;
    if (!resource_is_python(submission->resource))
        return false;
    if (g_str_equal(main_class, SPARK_SUBMIT))
        return !arguments_name_application(submission->arguments);
    return !strchr(main_class, '.');
}

static bool runs_spark_submit(const struct submission *submission)
{
    return resource_holds_main(submission) || g_str_equal(submission->main_class, SPARK_SUBMIT);
}

/* Whether the resource is a jar that executors need, and that no spark-submit will tell them of. */
static bool must_list_resource(const struct submission *submission)
{
    return is_given(submission->resource) && !resource_is_python(submission->resource) &&
           !runs_spark_submit(submission);
}

/* ---- Properties ---- */

static void set_property(GHashTable *properties, const char *key, const char *value)
{
    g_hash_table_insert(properties, g_strdup(key), g_strdup(value));
}

/* Adds @jar to spark.jars, because executors fetch only the jars that are listed there. */
static void list_jar(GHashTable *properties, const char *jar)
{
    const char *jars = g_hash_table_lookup(properties, "spark.jars");
    g_auto(GStrv) listed = g_strsplit(jars ? jars : "", ",", -1);
    if (g_strv_contains((const char *const *)listed, jar))
        return;
    g_autofree char *all = *listed ? g_strconcat(jars, ",", jar, NULL) : g_strdup(jar);
    set_property(properties, "spark.jars", all);
}

static GHashTable *complete_properties(const struct submission *submission)
{
    GHashTable *properties = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GList) keys = sorted_keys(submission->properties);
    for (GList *key = keys; key; key = key->next)
        set_property(properties, key->data, g_hash_table_lookup(submission->properties, key->data));

    const char *master = g_hash_table_lookup(properties, "spark.master");
    if (!master || !g_str_has_prefix(master, "local"))
        set_property(properties, "spark.master", submission->master_url);
    if (must_list_resource(submission))
        list_jar(properties, submission->resource);
    return properties;
}

/* The parts of a description that properties decide. */
struct needs {
    int64_t cores;
    int64_t memory_mb;
    bool supervise;
    GPtrArray *resources;
    GPtrArray *java_options;
};

static bool add_options(GPtrArray *options, const char *text, GError **error)
{
    g_auto(GStrv) words = parse_options(text, error);
    if (words)
        add_strings(options, (const char *const *)words);
    return words != NULL;
}

static bool add_resource(GPtrArray *resources, const char *key, const char *value, GError **error)
{
    const char *start = key + strlen(RESOURCE_PREFIX);
    const char *end = strchr(start, '.');
    if (!end || end == start || !g_str_equal(end, AMOUNT_SUFFIX))
        return true;
    int64_t amount;
    if (!parse_integer(value, 0, INT32_MAX, &amount, error))
        return false;
    g_autofree char *name = g_strndup(start, end - start);
    if (amount > 0)
        g_ptr_array_add(resources,
                        pb_copy(PB(ResourceAmount, .name = name, .amount = (int32_t)amount)));
    return true;
}

static bool read_property(struct needs *needs, const char *key, const char *value, GError **error)
{
    int64_t checked;
    if (!*key || strchr(key, '='))
        return fail_with(error, "the name of a property must not be empty or hold \"=\"");
    if (g_str_equal(key, "spark.driver.cores"))
        return parse_integer(value, 1, INT32_MAX, &needs->cores, error);
    if (g_str_equal(key, "spark.driver.memory"))
        return parse_memory(value, 1, &needs->memory_mb, error);
    if (g_str_equal(key, "spark.driver.supervise"))
        return parse_boolean(value, &needs->supervise, error);
    if (g_str_equal(key, "spark.cores.max"))
        return parse_integer(value, 1, INT32_MAX, &checked, error);
    if (g_str_equal(key, "spark.executor.memory"))
        return parse_memory(value, MIB, &checked, error);
    /* Properties are read in sorted order, so extraJavaOptions come later and override. */
    if (g_str_equal(key, "spark.driver.defaultJavaOptions") ||
        g_str_equal(key, "spark.driver.extraJavaOptions"))
        return add_options(needs->java_options, value, error);
    if (g_str_has_prefix(key, RESOURCE_PREFIX))
        return add_resource(needs->resources, key, value, error);
    return true;
}

static bool read_properties(struct needs *needs, GHashTable *properties, GError **error)
{
    g_autoptr(GList) keys = sorted_keys(properties);
    int defined = 0;
    for (GList *at = keys; at; at = at->next) {
        const char *key = at->data;
        const char *value = g_hash_table_lookup(properties, key);
        g_ptr_array_insert(needs->java_options, defined++, g_strdup_printf("-D%s=%s", key, value));
        if (!read_property(needs, key, value, error)) {
            g_prefix_error(error, "%s: ", key);
            return false;
        }
    }
    return true;
}

/* ---- The command ---- */

/* Passes the properties as flags too. spark-submit ignores -Dspark.master, and prefers the worker's
 * spark-defaults.conf to other -D options, but its own flags override both. The user's flags come
 * later, and override these. The passwords of spark.ssl.rpc stay in the -D options alone, where the
 * master masks them. */
static void add_spark_submit_flags(GPtrArray *arguments, GHashTable *properties)
{
    ADD_STRINGS(arguments, "--deploy-mode", "client");
    g_autoptr(GList) keys = sorted_keys(properties);
    for (GList *at = keys; at; at = at->next) {
        const char *key = at->data;
        g_autofree char *pair = g_strconcat(key, "=", g_hash_table_lookup(properties, key), NULL);
        if (g_str_has_prefix(key, "spark.") &&
            !g_pattern_match_simple("spark.ssl.rpc.*Password", key))
            ADD_STRINGS(arguments, "--conf", pair);
    }
}

static GPtrArray *wrapper_arguments(const struct submission *submission, GHashTable *properties)
{
    GPtrArray *arguments = strings_new();
    bool nested = runs_spark_submit(submission);
    ADD_STRINGS(arguments, "{{WORKER_URL}}", "{{USER_JAR}}",
                nested ? SPARK_SUBMIT : submission->main_class);
    if (nested)
        add_spark_submit_flags(arguments, properties);
    if (resource_holds_main(submission))
        ADD_STRINGS(arguments, "{{USER_JAR}}");
    add_strings(arguments, submission->arguments);
    return arguments;
}

static GPtrArray *paths(GHashTable *properties, const char *key)
{
    const char *value = g_hash_table_lookup(properties, key);
    g_auto(GStrv) entries = g_strsplit(value ? value : "", ":", -1);
    GPtrArray *list = strings_new();
    add_strings(list, (const char *const *)entries);
    return list;
}

/* Whoever lists variables by hand means them for the worker, so those keep all but an address. */
static GPtrArray *variables(const struct submission *submission, GPtrArray *java_options)
{
    const Fs__Command *command = PB(Command, PB_ARRAY(java_options, java_options));
    GPtrArray *list = g_ptr_array_new_with_free_func(pb_free);
    g_autoptr(GList) names = sorted_keys(submission->environment);
    for (GList *at = names; at; at = at->next) {
        char *name = at->data;
        char *value = g_hash_table_lookup(submission->environment, name);
        bool stays = submission->from_spark_submit ? variable_stays_with_submitter(name, command)
                                                   : variable_is_submitters_address(name);
        if (!stays)
            g_ptr_array_add(list, pb_copy(PB(Variable, .name = name, .value = value)));
    }
    return list;
}

static char *driver_name(const struct submission *submission)
{
    if (is_given(submission->main_class) && !resource_is_python(submission->resource))
        return g_strdup(submission->main_class);
    return file_name(submission->resource);
}

Fs__DriverDescription *submission_describe(const struct submission *submission, GError **error)
{
    if (resource_holds_main(submission) && !is_given(submission->resource)) {
        fail_with(error, "there is nothing to run: give a jar, a .py file or a main class");
        return NULL;
    }
    if (must_list_resource(submission) && strchr(submission->resource, ',')) {
        fail_with(error, "Spark would take the comma in the jar's name for the end of that name");
        return NULL;
    }
    g_autoptr(GHashTable) properties = complete_properties(submission);
    g_autoptr(GPtrArray) resources = g_ptr_array_new_with_free_func(pb_free);
    g_autoptr(GPtrArray) java_options = strings_new();
    struct needs needs = {1, DEFAULT_MEMORY_MB, false, resources, java_options};
    if (!read_properties(&needs, properties, error))
        return NULL;

    g_autofree char *name = driver_name(submission);
    g_autoptr(GPtrArray) arguments = wrapper_arguments(submission, properties);
    g_autoptr(GPtrArray) environment = variables(submission, java_options);
    g_autoptr(GPtrArray) class_path = paths(properties, "spark.driver.extraClassPath");
    g_autoptr(GPtrArray) library_path = paths(properties, "spark.driver.extraLibraryPath");
    Fs__Command *command =
        PB(Command, .main_class = DRIVER_WRAPPER, PB_ARRAY(arguments, arguments),
           PB_ARRAY(environment, environment), PB_ARRAY(class_path, class_path),
           PB_ARRAY(library_path, library_path), PB_ARRAY(java_options, java_options));
    return pb_copy(PB(DriverDescription, .name = name, .cores = (int32_t)needs.cores,
                      .memory_mb = (int32_t)needs.memory_mb, PB_ARRAY(resources, resources),
                      .command = command, .jar_url = (char *)submission->resource,
                      .supervise = needs.supervise,
                      .spark_dialect = (char *)submission->scala_version,
                      .spark_version = (char *)submission->spark_version));
}
