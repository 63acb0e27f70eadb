#include "settings/audit.h"

#include <string.h>

#include "base/error.h"
#include "base/problems.h"

#define CIPHER "AES/CTR/NoPadding"

/* Security features that Firesteel lacks. If it ignored one of these keys, the user would believe
 * the cluster to be protected when it is not. */
static const struct protection {
    unsigned daemons;
    const char *key;
    const char *name;
} protections[] = {
    {BOTH_DAEMONS, "spark.authenticate.enableSaslEncryption", "SASL encryption"},
    {BOTH_DAEMONS, "spark.network.sasl.serverAlwaysEncrypt", "SASL encryption"},
    {BOTH_DAEMONS, "spark.acls.enable", "access control lists"},
    {BOTH_DAEMONS, "spark.ui.acls.enable", "access control lists"},
    {BOTH_DAEMONS, "spark.ui.filters", "servlet filters"},
    {DAEMON_MASTER, "spark.master.rest.filters", "servlet filters"},
    {DAEMON_MASTER, "zookeeper.client.secure", "TLS to ZooKeeper"},
    {DAEMON_MASTER, "zookeeper.sasl.client", "SASL to ZooKeeper"},
};

/* A key with one of these prefixes is meant for a daemon, and not for a job. */
static const struct section {
    unsigned daemons;
    const char *prefix;
} sections[] = {
    {BOTH_DAEMONS, "spark.auth"},
    {BOTH_DAEMONS, "spark.firesteel."},
    {BOTH_DAEMONS, "spark.network.crypto."},
    {BOTH_DAEMONS, "spark.network.sasl."},
    {BOTH_DAEMONS, "spark.ui.allowFramingFrom"},
    {BOTH_DAEMONS, "spark.ui.proxy"},
    {BOTH_DAEMONS, "spark.ui.strictTransportSecurity"},
    {DAEMON_MASTER, "spark.dead.worker."},
    {DAEMON_MASTER, "spark.deploy."},
    {DAEMON_MASTER, "spark.master."},
    {DAEMON_MASTER, "zookeeper."},
    {DAEMON_WORKER, "spark.executor.logs.rolling."},
    {DAEMON_WORKER, "spark.storage.cleanupFilesAfterExecutorExit"},
    {DAEMON_WORKER, "spark.worker."},
};

static const struct explanation {
    const char *keys;
    const char *reason;
} explanations[] = {
    {"spark.worker.*RegistrationRetries", "a worker never stops looking for the leader"},
    {"spark.worker.preferConfiguredMasterAddress", "a worker always dials the addresses given"},
    {"spark.worker.executorStateSync.*", "a worker keeps each report until a leader has it"},
    {"spark.worker.resource.*.vendor", "only Kubernetes uses it"},
    {"spark.storage.cleanupFilesAfterExecutorExit", "an executor's files stay until its app ends"},
    {"spark.deploy.recoveryCompressionCodec", "records are not compressed"},
    {"spark.master.ui.visibleEnvVarPrefixes", "there is no such page; run firesteel config"},
    {"spark.ui.strictTransportSecurity", "have a proxy in front of the web port add the header"},
    {"-javaagent", "there is no JVM; for metrics, have Prometheus scrape /metrics on the web port"},
    {"-Dcom.sun.management.*", "there is no JMX; have Prometheus scrape /metrics on the web port"},
    {"-Dlog4j*", "the daemon logs to its standard error"},
    {"-Djava.security.auth.login.config", "there is no Kerberos, and no SASL to ZooKeeper"},
    {"-Dhttp*.proxy*", "a worker fetches jars with curl, so set http_proxy or https_proxy"},
    {"-Djava.net.preferIPv6*", "a name's IPv4 address is preferred, so give --host an IPv6 one"},
    {"-*", "the daemon runs in no JVM"},
};

/* These need no warning. Some only tune a JVM, and the keys are checked elsewhere. */
static const char *const passed_over[] = {
    "-X",
    "-server",
    "-verbose",
    "-Djava.net.preferIPv4",
    "spark.metrics.conf",
    "spark.network.crypto.cipher",
    "spark.ssl.",
};

/* Anything but "false" or an empty value counts as on, so that a mistyped "true" is refused too. */
static bool is_off(const char *value)
{
    return !*value || g_ascii_strcasecmp(value, "false") == 0;
}

static const struct protection *find_protection(const char *key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(protections); i++)
        if (g_str_equal(key, protections[i].key))
            return &protections[i];
    return NULL;
}

/* The history server reads the properties file and SPARK_DAEMON_JAVA_OPTS too, as jobs do the
 * file. */
static bool is_given_only_to(enum daemon daemon, const struct input *input)
{
    return g_str_equal(input->source, "--conf") ||
           g_str_equal(input->source, own_options_variable(daemon));
}

static bool refuse_protection(const struct protection *protection, const struct input *input,
                              enum daemon daemon, GError **error)
{
    if (!(protection->daemons & daemon) || is_off(input->value))
        return true;
    if (is_given_only_to(daemon, input))
        fail_with(error, "Firesteel does not support %s; remove this setting to run without",
                  protection->name);
    else
        fail_with(
            error,
            "Firesteel does not support %s; to run this daemon alone without, add -D%s=%s to %s",
            protection->name, input->name, g_str_has_suffix(input->name, ".filters") ? "" : "false",
            own_options_variable(daemon));
    return input_prefix_error(input, error);
}

static bool refuse_cipher(GTree *inputs, GError **error)
{
    const struct input *cipher = g_tree_lookup(inputs, "spark.network.crypto.cipher");
    if (!cipher || !*cipher->value || g_ascii_strcasecmp(cipher->value, CIPHER) == 0)
        return true;
    fail_with(error,
              "Firesteel does not support any cipher but " CIPHER
              ". AES-GCM does not work between Spark's own processes in 3.5.5, 4.0.1 or 4.1.2, so "
              "we could not test it. To detect changes to the traffic, use spark.ssl.rpc.enabled");
    return input_prefix_error(cipher, error);
}

static bool is_meant_for(enum daemon daemon, const struct input *input)
{
    const char *key = input->name;
    for (size_t i = 0; i < G_N_ELEMENTS(passed_over); i++)
        if (g_str_has_prefix(key, passed_over[i]))
            return false;
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        if (g_ascii_strncasecmp(key, sections[i].prefix, strlen(sections[i].prefix)) == 0)
            return sections[i].daemons & daemon;
    return *key == '-' || is_given_only_to(daemon, input);
}

static const char *why_no_effect(const char *key)
{
    g_autofree char *valid_key = g_utf8_make_valid(key, -1); /* GLib's patterns need UTF-8 */
    for (size_t i = 0; i < G_N_ELEMENTS(explanations); i++)
        if (g_pattern_match_simple(explanations[i].keys, valid_key))
            return explanations[i].reason;
    return "Firesteel has no such setting";
}

void inputs_audit(GTree *inputs, enum daemon daemon, GError **problems)
{
    GError *error = NULL;
    if (!refuse_cipher(inputs, &error))
        problems_add(problems, &error);
    for (GTreeNode *node = g_tree_node_first(inputs); node; node = g_tree_node_next(node)) {
        const struct input *input = g_tree_node_value(node);
        if (!input->source || setting_find(input->name))
            continue;
        const struct protection *protection = find_protection(input->name);
        if (protection && !refuse_protection(protection, input, daemon, &error))
            problems_add(problems, &error);
        if (!protection && !input->referenced && is_meant_for(daemon, input))
            g_warning("%s: %s has no effect: %s", input->source, input->name,
                      why_no_effect(input->name));
    }
}
