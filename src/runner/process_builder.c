#include "runner/process_builder.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "base/address.h"
#include "base/error.h"
#include "proto/releases.h"
#include "runner/driver_command.h"
#include "runner/jar.h"
#include "runner/names.h"
#include "runner/runner.h"
#include "settings/redaction.h"
#include "settings/secrets.h"
#include "settings/ssl_options.h"
#include "spark/module_flags.h"

#define HEADER_RULE "========================================"

static bool check_id(const char *id, GError **error)
{
    return is_file_name(id) || fail_with(error, "the id \"%s\" cannot name a folder", id);
}

static bool check_command(const Fs__Command *command, GError **error)
{
    if (!command_is_jvm(command) && command->n_arguments == 0)
        return fail_with(error, "the command names no program");
    for (size_t i = 0; i < command->n_environment; i++) {
        const char *name = command->environment[i]->name;
        if (!*name || strchr(name, '='))
            return fail_with(error, "\"%s\" cannot name an environment variable", name);
    }
    return true;
}

/* Maps each placeholder that has a value for this process to that value. */
static GHashTable *placeholders_of(const struct process_builder *builder,
                                   const struct launch_request *request, bool jvm)
{
    const Fs__Process *process = builder->process;
    const Fs__Endpoint *worker = request->worker->endpoint;
    GHashTable *values = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    /* Spark's WorkerWatcher ends its JVM when its link to the worker closes, but not if it never
     * had one. So a JVM that is to outlive the worker gets port 0, where nothing can listen. */
    bool outlives_worker = jvm && request->settings->orphan_timeout_ms > 0;
    g_autofree char *address = address_format(worker->host, outlives_worker ? 0 : worker->port);
    g_hash_table_insert(values, "{{WORKER_URL}}", g_strconcat("spark://Worker@", address, NULL));
    if (process->id->driver)
        g_hash_table_insert(values, "{{USER_JAR}}",
                            g_strdup(builder->jar ? builder->jar : builder->folder));
    /* The other arguments of a Spark driver come from the user, and Spark does not replace them. */
    if (process->id->driver && jvm)
        return values;

    g_hash_table_insert(values, "{{HOSTNAME}}",
                        jvm ? host_format(worker->host) : g_strdup(worker->host));
    g_hash_table_insert(values, "{{CORES}}", g_strdup_printf("%d", process->allocation->cores));
    if (process->id->driver)
        return values;

    g_hash_table_insert(values, "{{APP_ID}}", g_strdup(process->id->owner));
    g_hash_table_insert(values, "{{EXECUTOR_ID}}", g_strdup_printf("%u", process->id->number));
    g_hash_table_insert(values, "{{RESOURCE_PROFILE_ID}}",
                        g_strdup_printf("%u", process->profile_id));
    g_hash_table_insert(values, SCRATCH_PLACEHOLDER, g_strdup(request->scratch_dirs[0]));
    return values;
}

static GStrv fill_arguments(const Fs__Command *command, GHashTable *placeholders)
{
    GStrv arguments = g_new0(char *, command->n_arguments + 1);
    for (size_t i = 0; i < command->n_arguments; i++) {
        const char *value = g_hash_table_lookup(placeholders, command->arguments[i]);
        arguments[i] = g_strdup(value ? value : command->arguments[i]);
    }
    return arguments;
}

/* The leader cannot tell every release from a driver's messages, so a driver is made to name the
 * @spark_version that we give it. The job's own options come later, and override that. */
static GStrv fill_java_options(const Fs__Command *command, GHashTable *placeholders,
                               const char *spark_version)
{
    static const char *const names[] = {"{{APP_ID}}", "{{EXECUTOR_ID}}", SCRATCH_PLACEHOLDER};
    GStrv options = g_new0(char *, command->n_java_options + 2);
    size_t count = 0;
    if (spark_version && command_is_spark_driver(command))
        options[count++] = g_strconcat(RELEASE_OPTION, spark_version, NULL);
    for (size_t i = 0; i < command->n_java_options; i++) {
        GString *option = g_string_new(command->java_options[i]);
        for (size_t n = 0; n < G_N_ELEMENTS(names); n++) {
            const char *value = g_hash_table_lookup(placeholders, names[n]);
            if (value)
                g_string_replace(option, names[n], value, 0);
        }
        options[count++] = g_string_free(option, FALSE);
    }
    return options;
}

static void set_text(struct process_builder *builder, const char *name, const char *value)
{
    builder->environment = g_environ_setenv(builder->environment, name, value, TRUE);
}

static void set_number(struct process_builder *builder, const char *name, int64_t value)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, value);
    set_text(builder, name, text);
}

/* What Spark's start scripts export. PySpark's workers find their modules through SPARK_HOME. */
static void set_script_variables(struct process_builder *builder, const char *spark_home,
                                 const char *scala_version)
{
    g_autofree char *conf_dir = g_build_filename(spark_home, "conf", NULL);
    set_text(builder, "SPARK_HOME", spark_home);
    builder->environment =
        g_environ_setenv(builder->environment, "SPARK_CONF_DIR", conf_dir, FALSE);
    if (scala_version)
        set_text(builder, "SPARK_SCALA_VERSION", scala_version);
}

/* Skips empty @entries, which the dynamic loader would take to mean the working folder. */
static void append_library_path(GString *path, const char *entries)
{
    if (entries && *entries)
        g_string_append_printf(path, "%s%s", path->len ? ":" : "", entries);
}

static void set_command_variables(struct process_builder *builder, const Fs__Command *command,
                                  char **inherited)
{
    const char *own_path = NULL;
    for (size_t i = 0; i < command->n_environment; i++) {
        const Fs__Variable *variable = command->environment[i];
        if (command_is_spark_driver(command) &&
            variable_names_absent_paths(variable->name, variable->value))
            continue;
        set_text(builder, variable->name, variable->value);
        if (g_str_equal(variable->name, "LD_LIBRARY_PATH"))
            own_path = variable->value;
    }
    if (command->n_library_path == 0)
        return;

    g_autoptr(GString) path = g_string_new(NULL);
    for (size_t i = 0; i < command->n_library_path; i++)
        append_library_path(path, command->library_path[i]);
    append_library_path(path, own_path);
    append_library_path(path, g_environ_getenv(inherited, "LD_LIBRARY_PATH"));
    set_text(builder, "LD_LIBRARY_PATH", path->str);
}

static void set_log_url(struct process_builder *builder, const char *name, const char *web_ui_url,
                        const char *log)
{
    g_autofree char *query = process_query(builder->process->id);
    g_autofree char *url = g_strdup_printf("%s/logPage/?%s&logType=%s", web_ui_url, query, log);
    if (*web_ui_url)
        set_text(builder, name, url);
}

static void set_spark_variables(struct process_builder *builder,
                                const struct launch_request *request)
{
    g_autofree char *web_ui_url = request->settings->reverse_proxy
                                      ? settings_proxy_link(request->settings, request->worker->id)
                                      : g_strdup(request->worker->web_ui_url);
    if (builder->process->id->driver) {
        set_log_url(builder, "SPARK_DRIVER_LOG_URL_STDOUT", web_ui_url, "stdout");
        set_log_url(builder, "SPARK_DRIVER_LOG_URL_STDERR", web_ui_url, "stderr");
        return;
    }
    g_autofree char *scratch_dirs = g_strjoinv(":", request->scratch_dirs);
    set_text(builder, "SPARK_EXECUTOR_DIRS", scratch_dirs);
    set_text(builder, "SPARK_LAUNCH_WITH_SCALA", "0");
    set_log_url(builder, "SPARK_LOG_URL_STDOUT", web_ui_url, "stdout");
    set_log_url(builder, "SPARK_LOG_URL_STDERR", web_ui_url, "stderr");
}

/* Sets variables such as FIRESTEEL_RESOURCE_GPU=0,1. CUDA_VISIBLE_DEVICES is set only for a program
 * other than Spark: it renumbers the GPUs, and a Spark job picks them by their real addresses. */
static void set_resource_variables(struct process_builder *builder, const Fs__Allocation *capacity,
                                   bool jvm)
{
    if (!jvm && allocation_find(capacity, "gpu"))
        set_text(builder, "CUDA_VISIBLE_DEVICES", "");
    const Fs__Allocation *allocation = builder->process->allocation;
    for (size_t r = 0; r < allocation->n_resources; r++) {
        const Fs__ResourceAddresses *resource = allocation->resources[r];
        g_autoptr(GString) addresses = g_string_new(NULL);
        for (size_t i = 0; i < resource->n_addresses; i++)
            g_string_append_printf(addresses, "%s%s", i ? "," : "", resource->addresses[i]);
        g_autofree char *kind = g_ascii_strup(resource->name, -1);
        g_autofree char *name = g_strconcat(
            "FIRESTEEL_RESOURCE_", g_strcanon(kind, G_CSET_A_2_Z G_CSET_DIGITS, '_'), NULL);
        set_text(builder, name, addresses->str);
        if (!jvm && g_str_equal(resource->name, "gpu"))
            set_text(builder, "CUDA_VISIBLE_DEVICES", addresses->str);
    }
}

static void append(GStrv *items, char *taken)
{
    unsigned count = g_strv_length(*items);
    *items = g_renew(char *, *items, count + 2);
    (*items)[count] = taken;
    (*items)[count + 1] = NULL;
}

static const char *component_of(const Fs__Process *process)
{
    return process->id->driver ? "driver" : "executor";
}

static void add_resources_file(struct process_builder *builder)
{
    const Fs__Process *process = builder->process;
    builder->resources_file = g_strdup_printf("%s/resource-%s-%u.json", builder->folder,
                                              component_of(process), process->id->number);
    if (process->id->driver) {
        append(&builder->java_options,
               g_strconcat("-Dspark.driver.resourcesFile=", builder->resources_file, NULL));
    } else {
        append(&builder->arguments, g_strdup("--resourcesFile"));
        append(&builder->arguments, g_strdup(builder->resources_file));
    }
}

char *process_builder_resources_json(const struct process_builder *builder)
{
    const Fs__Allocation *allocation = builder->process->allocation;
    json_t *entries = json_array();
    for (size_t r = 0; r < allocation->n_resources; r++) {
        const Fs__ResourceAddresses *resource = allocation->resources[r];
        json_t *addresses = json_array();
        for (size_t i = 0; i < resource->n_addresses; i++)
            json_array_append_new(addresses, json_string(resource->addresses[i]));
        json_array_append_new(entries, json_pack("{s{ss+ ss} so}", "id", "componentName", "spark.",
                                                 component_of(builder->process), "resourceName",
                                                 resource->name, "addresses", addresses));
    }
    char *text = json_dumps(entries, JSON_COMPACT | JSON_ENSURE_ASCII);
    json_decref(entries);
    return text;
}

static void set_own_variables(struct process_builder *builder, const char *worker_id)
{
    const Fs__Process *process = builder->process;
    if (process->id->driver) {
        set_text(builder, "FIRESTEEL_DRIVER_ID", process->id->owner);
    } else {
        set_text(builder, "FIRESTEEL_APP_ID", process->id->owner);
        set_number(builder, "FIRESTEEL_EXECUTOR_ID", process->id->number);
    }
    set_number(builder, "FIRESTEEL_CORES", process->allocation->cores);
    set_number(builder, "FIRESTEEL_MEMORY_MB", process->allocation->memory_mb);
    set_text(builder, "FIRESTEEL_WORKER_ID", worker_id);
    set_text(builder, "PWD", builder->folder);
}

/* Lets the process connect to the cluster as a client. Secrets in the worker's environment are
 * removed, because the worker may not be using them, and a client that has a secret refuses a
 * master that has none. The caller adds the secret that is in use. */
static void set_cluster_variables(struct process_builder *builder, const struct settings *settings)
{
    builder->environment = g_environ_unsetenv(builder->environment, SECRET_VARIABLE);
    builder->environment = g_environ_unsetenv(builder->environment, SECRET_FILE_VARIABLE);
    if (settings->master_url)
        set_text(builder, "FIRESTEEL_MASTER", settings->master_url);
}

/* Whether a JVM's @option sets a password that its variables make needless. Spark reads those in
 * every namespace. */
static bool is_needless_password(const char *option, const struct settings *settings)
{
    if (!g_str_has_prefix(option, "-D" SSL_PREFIX))
        return false;
    g_auto(GStrv) parts = g_strsplit(option, "=", 2);
    const char *ours = g_tree_lookup(settings->rpc_ssl, strrchr(parts[0], '.') + 1);
    return ssl_is_rpc_password_option(option) ||
           (ssl_is_password(parts[0]) && ours && g_strcmp0(ours, parts[1]) == 0);
}

/* A nested spark-submit has its properties a second time, each after a --conf. */
static void drop_password_flags(GStrv arguments, const struct settings *settings)
{
    char **kept = arguments;
    for (char **at = arguments; *at; at++) {
        g_autofree char *option =
            g_str_equal(*at, "--conf") ? g_strconcat("-D", at[1], NULL) : NULL;
        if (option && is_needless_password(option, settings)) {
            g_free(*at++);
            g_free(*at);
        } else {
            *kept++ = *at;
        }
    }
    *kept = NULL;
}

/* As Spark's worker does, gives a JVM our passwords in variables, and not its own on its command
 * line. One that says nothing of TLS, such as a driver from REST, gets our other settings too. */
static void pass_on_tls(struct process_builder *builder, const struct settings *settings)
{
    for (const struct ssl_password *password = ssl_passwords; password->name; password++) {
        const char *value = g_tree_lookup(settings->rpc_ssl, password->name);
        if (value)
            set_text(builder, password->variable, value);
    }
    drop_password_flags(builder->arguments, settings);
    g_auto(GStrv) given = builder->java_options;
    bool has_own = false;
    for (char **option = given; *option; option++)
        has_own |= g_str_has_prefix(*option, "-D" SSL_RPC_PREFIX "enabled=");

    GPtrArray *options = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    if (!has_own)
        ssl_add_java_options(settings, options);
    for (char **option = given; *option; option++) {
        if (!is_needless_password(*option, settings))
            g_ptr_array_add(options, g_strdup(*option));
    }
    builder->java_options = (char **)g_ptr_array_free(options, FALSE);
}

/* An executor of Spark's must have its driver's secret, which need not be our main one. */
static bool choose_secret(const struct launch_request *request, const char **secret, GError **error)
{
    const Fs__Message *order = request->order;
    secret_id id = order->body_case == FS__MESSAGE__BODY_LAUNCH_EXECUTOR
                       ? order->launch_executor->secret_id
                       : NO_SECRET;
    const struct settings *settings = request->settings;
    *secret = id == NO_SECRET ? settings->secret : keyring_find(&settings->keyring, id);
    return *secret || id == NO_SECRET ||
           fail_with(error, "this worker no longer accepts the secret that the app's driver has");
}

struct process_builder *process_builder_new(const struct launch_request *request, char **inherited,
                                            const char *scala_version, GError **error)
{
    const Fs__Command *command = order_command(request->order);
    const Fs__Process *process = order_process(request->order);
    const Fs__ProcessId *id = process->id;
    const char *secret = NULL;
    if (!check_id(id->owner, error) || !check_command(command, error) ||
        !choose_secret(request, &secret, error))
        return NULL;
    const char *jar_url = order_jar_url(request->order);
    g_autofree char *jar = *jar_url ? jar_name(jar_url, error) : NULL;
    if (*jar_url && !jar)
        return NULL;

    const struct settings *settings = request->settings;
    g_autofree char *name = process_name(id);
    struct process_builder *builder = g_new(struct process_builder, 1);
    *builder = (struct process_builder){
        .process = process,
        .folder = g_build_filename(settings->work_dir, name, NULL),
        .environment = g_strdupv(inherited),
    };
    builder->jar = jar ? g_build_filename(builder->folder, jar, NULL) : NULL;

    bool jvm = command_is_jvm(command);
    g_autoptr(GHashTable) placeholders = placeholders_of(builder, request, jvm);
    builder->arguments = fill_arguments(command, placeholders);
    builder->java_options = fill_java_options(command, placeholders, request->spark_version);
    if (command_is_spark_driver(command) && settings->master_url)
        driver_use_workers_masters(builder->java_options, builder->arguments, settings->master_url);
    if (jvm && process->allocation->n_resources > 0)
        add_resources_file(builder);

    if (jvm && settings->spark_home)
        set_script_variables(builder, settings->spark_home, scala_version);
    set_cluster_variables(builder, settings);
    set_command_variables(builder, command, inherited);
    if (secret)
        set_text(builder, SECRET_VARIABLE, secret);
    if (jvm && settings->rpc_ssl_enabled)
        pass_on_tls(builder, settings);
    if (jvm)
        set_spark_variables(builder, request);
    set_resource_variables(builder, request->worker->capacity, jvm);
    set_own_variables(builder, request->worker->id);
    return builder;
}

void process_builder_free(struct process_builder *builder)
{
    g_free(builder->folder);
    g_free(builder->jar);
    g_free(builder->resources_file);
    g_strfreev(builder->arguments);
    g_strfreev(builder->java_options);
    g_strfreev(builder->environment);
    g_free(builder);
}

char *process_builder_log_header(const struct process_builder *builder, char **argv,
                                 const char *redaction_regex, GError **error)
{
    g_autoptr(GRegex) secret = g_regex_new(redaction_regex, 0, 0, error);
    if (!secret)
        return NULL;
    GString *header =
        g_string_new(builder->process->id->driver ? "Launch Command:" : "Spark Executor Command:");
    for (char **argument = argv; *argument; argument++) {
        g_autofree char *shown =
            redact_argument(secret, argument > argv ? argument[-1] : "", *argument);
        g_string_append_printf(header, " \"%s\"", shown);
    }
    g_string_append(header, "\n" HEADER_RULE "\n\n");
    return g_string_free(header, FALSE);
}
