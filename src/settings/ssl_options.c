#include "settings/ssl_options.h"

#include <string.h>

#include "base/collections.h"
#include "base/error.h"
#include "base/units.h"
#include "settings/inputs.h"
#include "settings/normalize.h"
#include "settings/substitution.h"

const struct ssl_password ssl_passwords[] = {
    {"keyPassword", "_SPARK_SSL_RPC_KEY_PASSWORD"},
    {"keyStorePassword", "_SPARK_SSL_RPC_KEY_STORE_PASSWORD"},
    {"privateKeyPassword", "_SPARK_SSL_RPC_PRIVATE_KEY_PASSWORD"},
    {"trustStorePassword", "_SPARK_SSL_RPC_TRUST_STORE_PASSWORD"},
    {0},
};

/* With the passwords, these are all the keys that a namespace inherits. */
static const struct option {
    const char *name;
    enum {
        OPTION_TEXT,
        OPTION_PATH,
        OPTION_BOOLEAN,
    } type;
} options_table[] = {
    {"certChain", OPTION_PATH},
    {"enabledAlgorithms", OPTION_TEXT},
    {"keyStore", OPTION_PATH},
    {"keyStoreType", OPTION_TEXT},
    {"needClientAuth", OPTION_BOOLEAN},
    {"openSslEnabled", OPTION_BOOLEAN},
    {"privateKey", OPTION_PATH},
    {"protocol", OPTION_TEXT},
    {"trustStore", OPTION_PATH},
    {"trustStoreReloadIntervalMs", OPTION_TEXT},
    {"trustStoreReloadingEnabled", OPTION_BOOLEAN},
    {"trustStoreType", OPTION_TEXT},
};

static struct input *find(GTree *inputs, const char *prefix, const char *name)
{
    g_autofree char *key = g_strconcat(prefix, name, NULL);
    return g_tree_lookup(inputs, key);
}

/* Leaves @enabled alone if the namespace does not say. Returns false for a bad value, which the
 * key's row in the table reports. */
static bool read_enabled(GTree *inputs, const char *prefix, bool *enabled)
{
    const struct input *input = find(inputs, prefix, "enabled");
    if (input && !*input->value) {
        *enabled = false;
        inputs_add(inputs, input->name, "false", input->source);
        return true;
    }
    return !input || (input_check(input, NULL) && parse_boolean(input->value, enabled, NULL));
}

/* ---- Keys that have no effect ---- */

static bool is_password(const char *name)
{
    for (const struct ssl_password *password = ssl_passwords; password->name; password++)
        if (g_str_equal(name, password->name))
            return true;
    return false;
}

static bool is_inherited(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(options_table); i++)
        if (g_str_equal(name, options_table[i].name))
            return true;
    return is_password(name);
}

static bool is_true(const struct input *input)
{
    return input && g_ascii_strcasecmp(input->value, "true") == 0;
}

static bool has_pem(GTree *inputs, const char *prefix)
{
    return find(inputs, prefix, "certChain") && find(inputs, prefix, "privateKey");
}

/* Why a key of a namespace that is on has no effect, or NULL if it has one. */
static const char *why_no_effect(GTree *inputs, const char *prefix, const struct input *input)
{
    const char *name = input->name + strlen(prefix);
    bool rpc = g_str_equal(prefix, SSL_RPC_PREFIX);
    bool pem = has_pem(inputs, prefix);
    if (g_str_equal(name, "port"))
        return rpc ? "TLS is on the daemon's own port" : NULL;
    if (!is_inherited(name))
        return "Firesteel has no such setting";
    if (g_str_has_suffix(name, "StoreType") &&
        !g_regex_match_simple("^(JKS|JCEKS|PKCS12)$", input->value, G_REGEX_CASELESS | G_REGEX_RAW,
                              0))
        return "a store is read as PKCS#12";
    if (g_str_equal(name, "protocol") &&
        !g_regex_match_simple("^TLS(v1\\.[23])?$", input->value, G_REGEX_RAW, 0))
        return "the protocols are TLSv1.2 and TLSv1.3";
    if (g_str_has_prefix(name, "trustStoreReload") &&
        is_true(find(inputs, prefix, "trustStoreReloadingEnabled")))
        return "a daemon reads its stores again when it is told to reload";
    if (g_str_equal(name, "needClientAuth") && rpc && is_true(input))
        return "Spark's RPC has no client certificates";
    if (g_str_equal(name, "keyStore") && pem)
        return "certChain and privateKey are used instead";
    if (g_str_equal(name, "trustStore") && pem && rpc)
        return "with PEM files, certChain is what is trusted";
    if ((g_str_equal(name, "certChain") || g_str_equal(name, "privateKey")) && !pem)
        return "certChain and privateKey are used only together";
    return NULL;
}

/* The inputs whose keys start with @prefix, but for its "enabled". They are borrowed. */
static GPtrArray *members_of(GTree *inputs, const char *prefix)
{
    GPtrArray *members = g_ptr_array_new();
    for (GTreeNode *node = g_tree_lower_bound(inputs, prefix);
         node && g_str_has_prefix(g_tree_node_key(node), prefix); node = g_tree_node_next(node)) {
        struct input *input = g_tree_node_value(node);
        if (!g_str_equal(input->name + strlen(prefix), "enabled"))
            g_ptr_array_add(members, input);
    }
    return members;
}

/* Keys such as spark.ssl.ui.keyStore are in other namespaces, which are not for a daemon. */
static void audit_defaults(GTree *inputs, bool enabled)
{
    g_autoptr(GPtrArray) members = members_of(inputs, SSL_PREFIX);
    FOR_EACH_VALUE (struct input, input, members) {
        const char *name = input->name + strlen(SSL_PREFIX);
        if (strchr(name, '.'))
            continue;
        if (g_str_equal(name, "port"))
            g_warning("%s: %s has no effect: the port is not inherited, so set " SSL_WEB_PREFIX
                      "port",
                      input->source, input->name);
        else if (!is_inherited(name))
            g_warning("%s: %s has no effect: Firesteel has no such setting", input->source,
                      input->name);
        else if (!enabled)
            g_warning("%s: %s has no effect unless " SSL_PREFIX "enabled is true", input->source,
                      input->name);
    }
}

/* ---- A namespace ---- */

/* Sets the key @name of a namespace. */
static void set(GTree *inputs, const char *prefix, const char *name, const char *value,
                const char *source)
{
    g_autofree char *key = g_strconcat(prefix, name, NULL);
    inputs_add(inputs, key, value, source);
}

static char *normalize(const struct option *option, const char *text, GError **error)
{
    bool flag = false;
    if (option->type == OPTION_BOOLEAN)
        return parse_boolean(text, &flag, error) ? g_strdup(flag ? "true" : "false") : NULL;
    return option->type == OPTION_PATH ? normalize_path(text, error) : g_strdup(text);
}

static bool resolve_option(GTree *inputs, const char *prefix, const struct option *option,
                           bool inherits, GError **error)
{
    const struct input *input = find(inputs, prefix, option->name);
    if (!input && inherits)
        input = find(inputs, SSL_PREFIX, option->name);
    if (!input)
        return true;
    g_autofree char *value =
        input_check(input, error) ? normalize(option, input->value, error) : NULL;
    if (!value)
        return input_prefix_error(input, error);
    set(inputs, prefix, option->name, value, input->source);
    return true;
}

/* As in Spark, the variable ranks between a namespace's own key and the inherited one. A password
 * may have quotes or a # in it, so only a line that cannot be decoded is an error. */
static bool resolve_password(GTree *inputs, const char *prefix, const struct ssl_password *password,
                             bool inherits, char **environment, GError **error)
{
    const struct input *input = find(inputs, prefix, password->name);
    const char *variable = g_environ_getenv(environment, password->variable);
    if (!input && variable && *variable) {
        set(inputs, prefix, password->name, variable, password->variable);
        return true;
    }
    if (!input && inherits)
        input = find(inputs, SSL_PREFIX, password->name);
    if (input && input->problem) {
        fail_with(error, "%s", input->problem);
        return input_prefix_error(input, error);
    }
    if (input)
        set(inputs, prefix, password->name, input->value, input->source);
    return true;
}

static bool fail_for_lack_of_key(GTree *inputs, const char *prefix, GError **error)
{
    const struct input *own = find(inputs, prefix, "enabled");
    fail_with(error, "it needs %skeyStore, or .certChain and .privateKey%s", prefix,
              own ? ""
                  : "; -D" SSL_WEB_PREFIX
                    "enabled=false in SPARK_MASTER_OPTS or SPARK_WORKER_OPTS exempts this daemon");
    return input_prefix_error(own ? own : find(inputs, SSL_PREFIX, "enabled"), error);
}

static bool resolve_namespace(GTree *inputs, const char *prefix, bool inherits, char **environment,
                              GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(options_table); i++)
        if (!resolve_option(inputs, prefix, &options_table[i], inherits, error))
            return false;
    for (const struct ssl_password *password = ssl_passwords; password->name; password++)
        if (!resolve_password(inputs, prefix, password, inherits, environment, error))
            return false;

    g_autoptr(GPtrArray) members = members_of(inputs, prefix);
    FOR_EACH_VALUE (struct input, input, members) {
        const char *reason = why_no_effect(inputs, prefix, input);
        if (reason)
            g_warning("%s: %s has no effect: %s", input->source, input->name, reason);
        else if (has_reference(input->value))
            g_warning("%s: %s keeps its ${...} as text, since what that names is not set",
                      input->source, input->name);
    }
    return has_pem(inputs, prefix) || find(inputs, prefix, "keyStore") ||
           fail_for_lack_of_key(inputs, prefix, error);
}

static void drop_namespace(GTree *inputs, const char *prefix)
{
    g_autoptr(GPtrArray) members = members_of(inputs, prefix);
    FOR_EACH_VALUE (struct input, input, members) {
        g_warning("%s: %s has no effect unless %senabled is true", input->source, input->name,
                  prefix);
        g_tree_remove(inputs, input->name);
    }
}

bool ssl_options_resolve(GTree *inputs, char **environment, GError **error)
{
    bool inherits = false;
    if (!read_enabled(inputs, SSL_PREFIX, &inherits))
        return true;
    audit_defaults(inputs, inherits);

    /* RPC inherits every key but "enabled". */
    struct {
        const char *prefix;
        bool enabled;
    } namespaces[] = {{SSL_RPC_PREFIX, false}, {SSL_WEB_PREFIX, inherits}};
    for (size_t i = 0; i < G_N_ELEMENTS(namespaces); i++) {
        const char *prefix = namespaces[i].prefix;
        if (!read_enabled(inputs, prefix, &namespaces[i].enabled))
            continue;
        if (!namespaces[i].enabled)
            drop_namespace(inputs, prefix);
        else if (!resolve_namespace(inputs, prefix, inherits, environment, error))
            return false;
    }
    return true;
}

/* ---- Using them ---- */

bool ssl_options_use_pem(GTree *options)
{
    return g_tree_lookup(options, "certChain") && g_tree_lookup(options, "privateKey");
}

bool ssl_is_password(const char *name)
{
    for (const struct ssl_password *password = ssl_passwords; password->name; password++)
        if (g_str_has_suffix(name, password->variable))
            return true;
    return strstr(name, SSL_PREFIX) && is_password(strrchr(name, '.') + 1);
}

bool ssl_is_rpc_password_option(const char *option)
{
    g_autofree char *name = g_strndup(option, strcspn(option, "="));
    return g_str_has_prefix(name, "-D" SSL_RPC_PREFIX) && ssl_is_password(name);
}

void ssl_add_java_options(const struct settings *settings, GPtrArray *options)
{
    if (!settings->rpc_ssl_enabled)
        return;
    g_ptr_array_add(options, g_strdup("-D" SSL_RPC_PREFIX "enabled=true"));
    for (size_t i = 0; i < G_N_ELEMENTS(options_table); i++) {
        const char *name = options_table[i].name;
        const char *value = g_tree_lookup(settings->rpc_ssl, name);
        /* Without it, Spark insists on a key store, even where it would use the PEM files. */
        if (g_str_equal(name, "openSslEnabled") && !g_tree_lookup(settings->rpc_ssl, "keyStore"))
            value = "true";
        if (value)
            g_ptr_array_add(options, g_strconcat("-D" SSL_RPC_PREFIX, name, "=", value, NULL));
    }
}
