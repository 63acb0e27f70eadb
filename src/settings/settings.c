#include "settings/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/address.h"
#include "base/collections.h"
#include "base/error.h"
#include "base/problems.h"
#include "settings/audit.h"
#include "settings/listing.h"
#include "settings/normalize.h"
#include "settings/secrets.h"
#include "settings/ssl_options.h"
#include "settings/substitution.h"
#include "settings/surroundings.h"
#include "settings/values.h"

#define RECOVERY_MODE_KEY "spark.deploy.recoveryMode"
#define RECOVERY_DIRECTORY_KEY "spark.deploy.recoveryDirectory"
#define ENCRYPT_KEY "spark.network.crypto.enabled"
#define ZOOKEEPER_URL_KEY "spark.deploy.zookeeper.url"
#define TAKE_OVER_KEY "spark.firesteel.takeOverFromSpark"
#define KEYRING_ENTRY "keyring" /* the name of each secret in packed settings */
enum {
    ZOOKEEPER_PORT = 2181
};

static struct settings *allocate(enum daemon daemon)
{
    struct settings *settings = g_new0(struct settings, 1);
    settings->origins = g_new(struct setting_origins, 1);
    *settings->origins = (struct setting_origins){.daemon = daemon, .inputs = inputs_new()};
    for (const struct setting *row = NULL; (row = setting_next(row, daemon));)
        setting_init(row, settings);
    return settings;
}

void settings_free(struct settings *settings)
{
    if (!settings)
        return;
    for (const struct setting *row = NULL; (row = setting_next(row, BOTH_DAEMONS));)
        setting_clear(row, settings);
    keyring_clear(&settings->keyring);
    g_tree_unref(settings->origins->inputs);
    g_strfreev(settings->origins->argv);
    g_strfreev(settings->origins->environment);
    g_free(settings->origins);
    g_free(settings);
}

/* ---- One setting at a time ---- */

static void apply_default(const struct setting *row, struct settings *settings)
{
    g_autofree char *text = row->derive ? row->derive(settings) : g_strdup(row->preset);
    g_autoptr(GError) error = NULL;
    if (text && !setting_parse(row, text, settings, &error))
        g_error("the default of %s is wrong: %s", setting_name(row), error->message);
}

static bool parse_input(const struct setting *row, const struct input *input,
                        struct settings *settings, GError **error)
{
    g_autofree char *member = row->type == SETTING_FAMILY ? family_member(row, input->name) : NULL;
    bool passed_on = member && !row->normalize;
    /* Keys such as spark.hadoop.* are only passed on, and most of them are meant for jobs. So one
     * that cannot be decoded gets a warning, and does not stop the daemon. */
    if (passed_on && input->problem) {
        g_warning("%s: %s is ignored: %s", input->source, input->name, input->problem);
        return true;
    }
    if (!passed_on && !input_check(input, error))
        return input_prefix_error(input, error);
    if (!passed_on && input->source && has_reference(input->value))
        g_warning("%s: %s keeps its ${...} as text, since %s", input->source, input->name,
                  row->literal ? "Spark does not substitute in this key"
                               : "what that names is not set");
    if (member ? setting_parse_member(row, member, input->value, settings, error)
               : setting_parse(row, input->value, settings, error))
        return true;
    /* An operand's errors name it already. */
    return row->operand ? false : input_prefix_error(input, error);
}

static bool apply_input(const struct setting *row, struct input *input, struct settings *settings,
                        GError **problems)
{
    GError *error = NULL;
    input->refused = !parse_input(row, input, settings, &error);
    problems_add(problems, &error);
    return !input->refused;
}

/* A setting whose input is refused gets its default, so that the rows after it can be checked. */
static void apply_row(const struct setting *row, struct settings *settings, GError **problems)
{
    GTree *inputs = settings->origins->inputs;
    if (row->type == SETTING_FAMILY) {
        for (GTreeNode *node = g_tree_node_first(inputs); node; node = g_tree_node_next(node)) {
            struct input *input = g_tree_node_value(node);
            if (setting_find(input->name) == row)
                apply_input(row, input, settings, problems);
        }
        return;
    }
    struct input *input = inputs_choose(inputs, row);
    if (!input || !apply_input(row, input, settings, problems))
        apply_default(row, settings);
}

static void apply_inputs(struct settings *settings, GError **problems)
{
    for (const struct setting *row = NULL; (row = setting_next(row, settings->origins->daemon));)
        apply_row(row, settings, problems);
}

/* ---- Settings that depend on each other ---- */

static bool is_wildcard(const char *host)
{
    return !host[strspn(host, "0.:")];
}

/* A container is often given its name in a variable, and 0.0.0.0 in a flag. */
static char *machine_name(const struct setting_origins *origins)
{
    const struct setting *row = setting_next(NULL, origins->daemon);
    while (row->offset != offsetof(struct settings, host))
        row = setting_next(row, origins->daemon);
    for (const char *const *name = row->variables; *name; name++) {
        const struct input *input = g_tree_lookup(origins->inputs, *name);
        g_autofree char *host = input ? normalize_host(input->value, NULL) : NULL;
        if (host && !is_wildcard(host))
            return g_steal_pointer(&host);
    }
    return g_strdup(g_get_host_name());
}

/* Nobody can dial 0.0.0.0 or ::. As the host, it only gives the bind address its default. */
static bool resolve_host(struct settings *settings, GError **error)
{
    g_assert(settings->host && settings->public_host); /* both have defaults */
    if (is_wildcard(settings->host)) {
        g_free(settings->host);
        settings->host = machine_name(settings->origins);
    }
    if (is_wildcard(settings->public_host)) {
        g_free(settings->public_host);
        settings->public_host = g_strdup(settings->host);
    }
    return host_is_valid(settings->host) ||
           fail_with(error,
                     "this machine's name, \"%s\", cannot be dialled: set SPARK_LOCAL_HOSTNAME",
                     settings->host);
}

static char *normalize_zookeeper_servers(const char *text, GError **error)
{
    g_autoptr(GPtrArray) servers = address_parse_list(text, ZOOKEEPER_PORT, error);
    if (!servers)
        return NULL;
    GString *list = g_string_new(NULL);
    FOR_EACH_VALUE (struct address, server, servers) {
        g_autofree char *address = address_format(server->host, server->port);
        g_string_append_printf(list, "%s%s", list->len ? "," : "", address);
    }
    return g_string_free(list, FALSE);
}

/* Moves the chroot from the end of @url to the front of the directory. */
static bool split_zookeeper_url(const char *url, struct settings *settings, GError **error)
{
    if (strstr(url, "://"))
        return fail_with(error, "\"%s\" has a scheme: write HOST:PORT,HOST:PORT alone", url);
    const char *slash = strchrnul(url, '/');
    if (strchr(slash, ','))
        return fail_with(error, "\"%s\": write the chroot once, after the last server", url);
    g_autofree char *chroot = normalize_znode_path(slash, error);
    if (!chroot)
        return false;
    g_autofree char *servers = g_strndup(url, slash - url);
    g_autofree char *dir = settings->zookeeper_dir;
    settings->zookeeper_dir = g_strconcat(chroot, dir, NULL);
    g_free(settings->zookeeper_url);
    settings->zookeeper_url = normalize_zookeeper_servers(servers, error);
    return settings->zookeeper_url != NULL;
}

static bool resolve_zookeeper(GTree *inputs, struct settings *settings, GError **error)
{
    const struct input *url = g_tree_lookup(inputs, ZOOKEEPER_URL_KEY);
    if (settings->recovery_mode != RECOVERY_ZOOKEEPER) {
        if (settings->zookeeper_url)
            g_warning("%s: %s has no effect unless " RECOVERY_MODE_KEY " is ZOOKEEPER", url->source,
                      url->name);
        g_clear_pointer(&settings->zookeeper_url, g_free);
        if (!settings->take_over_from_spark)
            return true;
        fail_with(error, "a cluster can be taken over only if " RECOVERY_MODE_KEY " is ZOOKEEPER");
        return input_prefix_error(g_tree_lookup(inputs, TAKE_OVER_KEY), error);
    }
    if (!url) {
        fail_with(error, "ZOOKEEPER needs " ZOOKEEPER_URL_KEY ", such as zk1:2181,zk2:2181");
        return input_prefix_error(g_tree_lookup(inputs, RECOVERY_MODE_KEY), error);
    }
    return split_zookeeper_url(url->value, settings, error) || input_prefix_error(url, error);
}

static bool resolve_embedded(GTree *inputs, const struct settings *settings, GError **error)
{
    const struct input *directory = g_tree_lookup(inputs, RECOVERY_DIRECTORY_KEY);
    bool embedded = settings->recovery_mode == RECOVERY_FILESYSTEM ||
                    settings->recovery_mode == RECOVERY_ROCKSDB;
    if (!embedded && settings->recovery_directory)
        g_warning("%s: %s has no effect unless " RECOVERY_MODE_KEY " is FILESYSTEM or ROCKSDB",
                  directory->source, directory->name);
    if (!embedded || settings->recovery_directory)
        return true;
    fail_with(error, "%s needs " RECOVERY_DIRECTORY_KEY, recovery_modes[settings->recovery_mode]);
    return input_prefix_error(g_tree_lookup(inputs, RECOVERY_MODE_KEY), error);
}

static void warn_of_secret(GTree *inputs, const struct settings *settings)
{
    const struct input *key = g_tree_lookup(inputs, SECRET_KEY);
    if (key && g_str_equal(key->source, "--conf"))
        g_warning("--conf: every user of this machine can read a command line: give the secret "
                  "through " SECRET_FILE_KEY);
    if (!settings->authenticate &&
        (settings->secret || settings->secret_file || settings->accepted_secrets_file))
        g_warning("the secret has no effect, and anyone is let in, unless " AUTHENTICATE_KEY
                  " is true");
    if (!settings->authenticate && settings->rpc_ssl_enabled)
        g_warning(SSL_RPC_PREFIX "enabled covers Spark's peers only: Firesteel's own links are in "
                                 "clear, and anyone is let in, unless " AUTHENTICATE_KEY
                                 " is true");
}

static bool fill_keyring(GTree *inputs, struct settings *settings, GError **error)
{
    keyring_add(&settings->keyring, settings->secret);
    return !settings->accepted_secrets_file ||
           secrets_read_accepted(settings->accepted_secrets_file, &settings->keyring, error) ||
           input_prefix_error(g_tree_lookup(inputs, ACCEPTED_SECRETS_KEY), error);
}

static bool resolve_secret(GTree *inputs, struct settings *settings, GError **error)
{
    warn_of_secret(inputs, settings);
    g_clear_pointer(&settings->secret, g_free);
    if (settings->encrypt && !settings->authenticate) {
        fail_with(error, "nothing is encrypted unless " AUTHENTICATE_KEY " is true");
        return input_prefix_error(g_tree_lookup(inputs, ENCRYPT_KEY), error);
    }
    if (!settings->authenticate)
        return true;
    if (!secret_from_inputs(inputs, &settings->secret, error))
        return false;
    if (settings->secret)
        return fill_keyring(inputs, settings, error);
    fail_with(error, "it needs " SECRET_KEY " or " SECRET_FILE_KEY);
    return input_prefix_error(g_tree_lookup(inputs, AUTHENTICATE_KEY), error);
}

static bool has_refused(GTree *inputs, const char *prefix)
{
    for (GTreeNode *node = g_tree_node_first(inputs); node; node = g_tree_node_next(node)) {
        const struct input *input = g_tree_node_value(node);
        if (input->refused && g_str_has_prefix(input->name, prefix))
            return true;
    }
    return false;
}

/* Finds every problem, but none that only follows from a key that was refused. */
static void resolve_inputs(struct settings *settings, GError **problems)
{
    GTree *inputs = settings->origins->inputs;
    GError *error = NULL;
    inputs_substitute(inputs, settings->origins->environment);
    if (!ssl_options_resolve(inputs, settings->origins->environment, &error))
        problems_add(problems, &error);
    apply_inputs(settings, problems);
    if (!resolve_host(settings, &error))
        problems_add(problems, &error);
    if (!has_refused(inputs, "spark.deploy.recovery") &&
        !has_refused(inputs, "spark.deploy.zookeeper") &&
        !(resolve_zookeeper(inputs, settings, &error) &&
          resolve_embedded(inputs, settings, &error)))
        problems_add(problems, &error);
    if (!has_refused(inputs, AUTHENTICATE_KEY) && !resolve_secret(inputs, settings, &error))
        problems_add(problems, &error);
    if (!surroundings_audit(settings, &error))
        problems_add(problems, &error);
    inputs_audit(inputs, settings->origins->daemon, problems);
}

/* Returns @settings, or frees them and passes on @problems if there are any. */
static struct settings *unless_problems(struct settings *settings, GError *problems, GError **error)
{
    if (!problems)
        return settings;
    g_propagate_error(error, problems);
    settings_free(settings);
    return NULL;
}

/* ---- The interface ---- */

void settings_add_security_options(const struct settings *settings, GPtrArray *options)
{
    if (!settings->secret)
        return;
    g_ptr_array_add(options, g_strdup("-D" AUTHENTICATE_KEY "=true"));
    if (!settings->encrypt)
        return;
    g_ptr_array_add(options, g_strdup("-D" ENCRYPT_KEY "=true"));
    g_ptr_array_add(options, g_strdup_printf("-Dspark.network.crypto.authEngineVersion=%d",
                                             (int)settings->auth_engine_version));
    if (!settings->sasl_fallback)
        g_ptr_array_add(options, g_strdup("-Dspark.network.crypto.saslFallback=false"));
}

struct settings *settings_new(enum daemon daemon)
{
    struct settings *settings = allocate(daemon);
    apply_inputs(settings, NULL);
    return settings;
}

const char *settings_front_url(const struct settings *settings, const char *web_ui_url)
{
    const char *url = settings->reverse_proxy_url;
    return settings->reverse_proxy && url && *url ? url : web_ui_url;
}

char *settings_proxy_link(const struct settings *settings, const char *id)
{
    g_autofree char *escaped = g_uri_escape_string(id, ":", FALSE);
    return g_strconcat(settings_front_url(settings, ""), "/proxy/", escaped, NULL);
}

bool settings_is_default(const struct settings *settings, const char *key)
{
    return !inputs_choose(settings->origins->inputs, setting_find(key));
}

GVariant *settings_pack(const struct settings *settings)
{
    GVariantBuilder packed;
    g_variant_builder_init(&packed, G_VARIANT_TYPE(PACKED_SETTINGS));
    g_autoptr(GPtrArray) listed = settings_list(settings);
    FOR_EACH_VALUE (struct input, setting, listed) {
        if (setting->value)
            g_variant_builder_add(&packed, "(^ay^ay)", setting->name, setting->value);
    }
    for (size_t i = 0; i < settings->keyring.count; i++)
        g_variant_builder_add(&packed, "(^ay^ay)", KEYRING_ENTRY, settings->keyring.secrets[i]);
    return g_variant_builder_end(&packed);
}

struct settings *settings_unpack(GVariant *packed, GError **error)
{
    struct settings *settings = allocate(DAEMON_WORKER);
    GVariantIter rest;
    g_variant_iter_init(&rest, packed);
    for (const char *name, *value; g_variant_iter_next(&rest, "(^&ay^&ay)", &name, &value);) {
        if (g_str_equal(name, KEYRING_ENTRY))
            keyring_add(&settings->keyring, value);
        else
            inputs_add(settings->origins->inputs, name, value, NULL);
    }
    GError *problems = NULL;
    apply_inputs(settings, &problems);
    return unless_problems(settings, problems, error);
}

struct settings *settings_load(enum daemon daemon, char **argv, char **environment, GError **error)
{
    struct settings *settings = allocate(daemon);
    settings->origins->argv = g_strdupv(argv);
    settings->origins->environment = g_strdupv(environment);
    GTree *inputs = settings->origins->inputs;
    GError *cause = NULL;
    bool wants_help = false;
    bool gathered = inputs_gather(inputs, daemon, argv, environment, &wants_help, &cause);
    if (wants_help) {
        g_autofree char *help = settings_help(daemon);
        fputs(help, stdout);
        exit(EXIT_SUCCESS);
    }
    GError *problems = NULL;
    if (gathered)
        resolve_inputs(settings, &problems);
    else
        problems_add(&problems, &cause);
    return unless_problems(settings, problems, error);
}
