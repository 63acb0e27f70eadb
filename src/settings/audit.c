#include "settings/audit.h"

#include <string.h>

#include "base/error.h"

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
    {BOTH_DAEMONS, "spark.ssl.enabled", "TLS"},
    {BOTH_DAEMONS, "spark.ssl.rpc.enabled", "TLS"},
    {BOTH_DAEMONS, "spark.ssl.standalone.enabled", "TLS"},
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
    {BOTH_DAEMONS, "spark.ui.reverseProxy"},
    {DAEMON_MASTER, "spark.dead.worker."},
    {DAEMON_MASTER, "spark.deploy."},
    {DAEMON_MASTER, "spark.master."},
    {DAEMON_MASTER, "spark.metrics.conf.applications."},
    {DAEMON_MASTER, "spark.metrics.conf.master."},
    {DAEMON_MASTER, "zookeeper."},
    {DAEMON_WORKER, "spark.executor.logs.rolling."},
    {DAEMON_WORKER, "spark.metrics.conf.worker."},
    {DAEMON_WORKER, "spark.storage.cleanupFilesAfterExecutorExit"},
    {DAEMON_WORKER, "spark.worker."},
};

static const struct explanation {
    const char *keys;
    const char *reason;
} explanations[] = {
    {"spark.authenticate.enableSaslEncryption", "it is off in any case"},
    {"spark.network.sasl.serverAlwaysEncrypt", "it is off in any case"},
    {"spark.network.crypto.cipher", "there is only one cipher"},
    {"spark.worker.*RegistrationRetries", "a worker never stops looking for the leader"},
    {"spark.worker.preferConfiguredMasterAddress", "a worker always dials the addresses given"},
    {"spark.worker.executorStateSync.*", "a worker keeps each report until a leader has it"},
    {"spark.worker.resource.*.vendor", "only Kubernetes uses it"},
    {"spark.storage.cleanupFilesAfterExecutorExit", "an executor's files stay until its app ends"},
    {"spark.metrics.conf.*", "the web port always serves JSON and Prometheus, and no other sink"},
};

/* Anything but "false" or an empty value counts as on, so that a mistyped "true" is refused too. */
static bool is_off(const char *value)
{
    return !*value || g_ascii_strcasecmp(value, "false") == 0;
}

static bool refuse_protections(GTree *inputs, enum daemon daemon, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(protections); i++) {
        const struct input *input = g_tree_lookup(inputs, protections[i].key);
        if (input && (protections[i].daemons & daemon) && !is_off(input->value)) {
            fail_with(error, "Firesteel does not support %s; remove this setting to run without",
                      protections[i].name);
            return input_prefix_error(input, error);
        }
    }
    return true;
}

static bool refuse_cipher(GTree *inputs, GError **error)
{
    const struct input *cipher = g_tree_lookup(inputs, "spark.network.crypto.cipher");
    if (!cipher || !*cipher->value || g_ascii_strcasecmp(cipher->value, CIPHER) == 0)
        return true;
    fail_with(error, "Firesteel does not support any cipher but " CIPHER);
    return input_prefix_error(cipher, error);
}

static bool is_meant_for(enum daemon daemon, const char *key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        if (g_ascii_strncasecmp(key, sections[i].prefix, strlen(sections[i].prefix)) == 0)
            return sections[i].daemons & daemon;
    return false;
}

static const char *why_no_effect(const char *key)
{
    g_autofree char *valid_key = g_utf8_make_valid(key, -1); /* GLib's patterns need UTF-8 */
    for (size_t i = 0; i < G_N_ELEMENTS(explanations); i++)
        if (g_pattern_match_simple(explanations[i].keys, valid_key))
            return explanations[i].reason;
    return "Firesteel has no such setting";
}

bool inputs_audit(GTree *inputs, enum daemon daemon, GError **error)
{
    if (!refuse_protections(inputs, daemon, error) || !refuse_cipher(inputs, error))
        return false;
    for (GTreeNode *node = g_tree_node_first(inputs); node; node = g_tree_node_next(node)) {
        const struct input *input = g_tree_node_value(node);
        if (is_meant_for(daemon, input->name) && !setting_find(input->name))
            g_warning("%s: %s has no effect: %s", input->source, input->name,
                      why_no_effect(input->name));
    }
    return true;
}
