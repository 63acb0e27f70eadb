#include "settings/surroundings.h"

#include <string.h>

#include "base/collections.h"
#include "base/error.h"
#include "settings/properties.h"

#define METRICS_KEY "spark.metrics.conf"
#define INSTANCES "SPARK_WORKER_INSTANCES"

static const char *const script_variables[] = {
    "SPARK_IDENT_STRING", "SPARK_LOG_DIR", "SPARK_LOG_MAX_FILES", "SPARK_NICENESS", "SPARK_PID_DIR",
};

static bool wants_several_workers(const struct setting_origins *origins)
{
    const char *instances = variable_value(origins->environment, INSTANCES);
    return origins->daemon == DAEMON_WORKER && instances && !g_str_equal(instances, "1");
}

static void warn_of_script_variables(const struct setting_origins *origins)
{
    const char *daemon = origins->daemon == DAEMON_MASTER ? "master" : "worker";
    for (size_t i = 0; i < G_N_ELEMENTS(script_variables); i++) {
        if (variable_value(origins->environment, script_variables[i]))
            g_warning("%s has no effect unless share/firesteel/sbin/start-%s.sh starts the %s",
                      script_variables[i], daemon, daemon);
    }
    if (wants_several_workers(origins))
        g_warning(INSTANCES " has no effect unless share/firesteel/sbin/start-worker.sh starts the "
                            "workers");
}

static void warn_of_spark_env(char **environment)
{
    g_autofree char *path = conf_file(environment, "spark-env.sh");
    if (path && !variable_value(environment, "SPARK_ENV_LOADED"))
        g_warning("%s was not loaded: set " SPARK_ENV_VARIABLE " to its path, or set "
                  "SPARK_ENV_LOADED=1 to do without it",
                  path);
}

/* @key is as in metrics.properties. The web port serves what Spark's two servlets do, at the paths
 * that Spark's template gives them. */
static void warn_of_metrics_key(enum daemon daemon, const char *source, const char *key,
                                const char *value)
{
    const char *ours = daemon == DAEMON_MASTER ? "^(\\*|master|applications)\\.sink\\."
                                               : "^(\\*|worker)\\.sink\\.";
    if (!g_regex_match_simple(ours, key, G_REGEX_RAW, 0))
        return;
    if (g_str_has_suffix(key, ".class") && !g_str_has_suffix(value, "Servlet"))
        g_warning("%s: %s has no effect: there is no such sink, so have Prometheus scrape /metrics "
                  "on the web port",
                  source, key);
    if (g_str_has_suffix(key, "ervlet.path") &&
        !g_regex_match_simple("^/metrics(/master|/applications)?/(json|prometheus)/?$", value,
                              G_REGEX_RAW, 0))
        g_warning("%s: %s has no effect: scrape /metrics on the web port", source, key);
}

static void warn_of_metrics(const struct setting_origins *origins)
{
    GTree *inputs = origins->inputs;
    for (GTreeNode *node = g_tree_node_first(inputs); node; node = g_tree_node_next(node)) {
        const struct input *input = g_tree_node_value(node);
        if (g_str_has_prefix(input->name, METRICS_KEY "."))
            warn_of_metrics_key(origins->daemon, input->source,
                                input->name + strlen(METRICS_KEY "."), input->value);
    }

    const struct input *named = g_tree_lookup(inputs, METRICS_KEY);
    g_autofree char *path =
        named ? g_strdup(named->value) : conf_file(origins->environment, "metrics.properties");
    if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) properties = properties_read(path, &error);
    if (!properties) {
        g_warning("no metrics sink has any effect, and they cannot be listed: %s", error->message);
        return;
    }
    FOR_EACH_VALUE (struct property, property, properties) {
        g_autofree char *source = g_strdup_printf("%s:%u", path, property->line);
        warn_of_metrics_key(origins->daemon, source, property->key, property->value);
    }
}

bool surroundings_audit(const struct settings *settings, GError **error)
{
    const struct setting_origins *origins = settings->origins;
    warn_of_spark_env(origins->environment);
    warn_of_metrics(origins);
    if (!variable_value(origins->environment, SCRIPT_VARIABLE))
        warn_of_script_variables(origins);
    else if (settings->shuffle_enabled && wants_several_workers(origins))
        return fail_with(error, INSTANCES ": a host can have one shuffle service, so start one "
                                          "worker or turn off spark.shuffle.service.enabled");
    return true;
}
