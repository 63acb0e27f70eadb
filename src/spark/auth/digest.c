#include "spark/auth/digest.h"

#include <sasl/sasl.h>
#include <sasl/saslplug.h>

#include "base/error.h"

#define MECHANISM "DIGEST-MD5"
#define SERVICE "null"
#define HOST "default"
#define USER "c3BhcmtTYXNsVXNlcg==" /* SPARK_SASL_USER, in base64 */
#define PASSWORD_PLUGIN "firesteel"
#define PASSWORD_OPTION "firesteel_password"

/* Cyrus keeps all its callbacks under one type. */
#define CALLBACK(id, function, context)                            \
    {                                                              \
        (id), (int (*)(void))(void (*)(void))(function), (context) \
    }

enum {
    BASE64_LINE_SIZE = 76
};

struct digest {
    enum gate_side side;
    sasl_secret_t *password;
    sasl_callback_t callbacks[5];
    sasl_conn_t *connection;
    bool started;
    bool done;
};

/* ---- The library ---- */

static int get_option(void *context, const char *plugin G_GNUC_UNUSED, const char *option,
                      const char **value, unsigned *size)
{
    const struct digest *digest = context;
    if (g_str_equal(option, "mech_list"))
        *value = MECHANISM;
    else if (g_str_equal(option, "auxprop_plugin"))
        *value = PASSWORD_PLUGIN;
    else if (digest && g_str_equal(option, PASSWORD_OPTION))
        *value = (const char *)digest->password->data;
    else
        return SASL_FAIL;
    if (size)
        *size = (unsigned)strlen(*value);
    return SASL_OK;
}

static int drop_log_line(void *context G_GNUC_UNUSED, int level G_GNUC_UNUSED,
                         const char *text G_GNUC_UNUSED)
{
    return SASL_OK;
}

/* Keeps Cyrus from loading other plugins, and from reading any configuration. */
static int admit_file(void *context G_GNUC_UNUSED, const char *path, sasl_verify_type_t type)
{
    return type == SASL_VRFY_PLUGIN && strstr(path, "digestmd5") ? SASL_OK : SASL_CONTINUE;
}

static int look_up_password(void *context G_GNUC_UNUSED, sasl_server_params_t *server,
                            unsigned flags, const char *user, unsigned size)
{
    const sasl_utils_t *cyrus = server->utils;
    if (flags & SASL_AUXPROP_AUTHZID)
        return SASL_OK;
    if (size != strlen(USER) || memcmp(user, USER, size) != 0)
        return SASL_NOUSER;
    const char *password;
    cyrus->getopt(cyrus->getopt_context, NULL, PASSWORD_OPTION, &password, &size);
    return cyrus->prop_set(server->propctx, SASL_AUX_PASSWORD, password, (int)size);
}

static int start_plugin(const sasl_utils_t *cyrus G_GNUC_UNUSED, int most G_GNUC_UNUSED,
                        int *version, sasl_auxprop_plug_t **plugin, const char *name G_GNUC_UNUSED)
{
    static const sasl_auxprop_plug_t passwords = {.auxprop_lookup = look_up_password,
                                                  .name = PASSWORD_PLUGIN};
    *version = SASL_AUXPROP_PLUG_VERSION;
    *plugin = (sasl_auxprop_plug_t *)&passwords;
    return SASL_OK;
}

bool digest_library_start(GError **error)
{
    static const sasl_callback_t callbacks[] = {
        CALLBACK(SASL_CB_GETOPT, get_option, NULL),
        CALLBACK(SASL_CB_LOG, drop_log_line, NULL),
        CALLBACK(SASL_CB_VERIFYFILE, admit_file, NULL),
        {.id = SASL_CB_LIST_END},
    };
    sasl_server_init(callbacks, "firesteel");
    sasl_auxprop_add_plugin(PASSWORD_PLUGIN, start_plugin);
    sasl_client_init(callbacks);
    const char **mechanisms = sasl_global_listmech();
    if (mechanisms && g_strv_contains(mechanisms, MECHANISM))
        return true;
    digest_library_stop();
    return fail_with(error, "Cyrus SASL lacks " MECHANISM ": install libsasl2-modules");
}

void digest_library_stop(void)
{
    sasl_client_done();
    sasl_server_done();
}

/* ---- One exchange ---- */

static int get_name(void *context G_GNUC_UNUSED, int id, const char **name, unsigned *size)
{
    *name = id == SASL_CB_AUTHNAME ? USER : "";
    if (size)
        *size = (unsigned)strlen(*name);
    return SASL_OK;
}

static int get_password(sasl_conn_t *connection G_GNUC_UNUSED, void *digest, int id G_GNUC_UNUSED,
                        sasl_secret_t **password)
{
    *password = ((struct digest *)digest)->password;
    return SASL_OK;
}

/* Spark's password is the secret in base64, with a newline between lines. */
static sasl_secret_t *make_password(const char *secret)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)secret, strlen(secret));
    g_autoptr(GString) text = g_string_new(encoded);
    for (size_t at = BASE64_LINE_SIZE; at < text->len; at += BASE64_LINE_SIZE + 1)
        g_string_insert_c(text, (gssize)at, '\n');
    sasl_secret_t *password = g_malloc(sizeof *password + text->len);
    password->len = text->len;
    memcpy(password->data, text->str, text->len + 1);
    return password;
}

struct digest *digest_new(const char *secret, enum gate_side side)
{
    struct digest *digest = g_new(struct digest, 1);
    *digest = (struct digest){
        .side = side,
        .password = make_password(secret),
        .callbacks = {CALLBACK(SASL_CB_GETOPT, get_option, digest),
                      CALLBACK(SASL_CB_AUTHNAME, get_name, NULL),
                      CALLBACK(SASL_CB_USER, get_name, NULL),
                      CALLBACK(SASL_CB_PASS, get_password, digest)},
    };
    if (side == GATE_DIALLER)
        sasl_client_new(SERVICE, HOST, NULL, NULL, digest->callbacks, SASL_SUCCESS_DATA,
                        &digest->connection);
    else
        sasl_server_new(SERVICE, HOST, NULL, NULL, NULL, digest->callbacks, SASL_SUCCESS_DATA,
                        &digest->connection);
    /* No security layer: that is qop=auth. */
    sasl_setprop(digest->connection, SASL_SEC_PROPS, &(sasl_security_properties_t){0});
    if (side == GATE_DIALLER)
        sasl_client_start(digest->connection, MECHANISM, NULL, NULL, NULL, NULL);
    return digest;
}

void digest_free(struct digest *digest)
{
    sasl_dispose(&digest->connection);
    g_free(digest->password);
    g_free(digest);
}

/* Cyrus leaks the value of a name that comes twice, and crashes on a proof that comes first. It is
 * lenient about spelling, so both are ruled out in the one spelling that it and Java write. */
static bool is_safe_for_cyrus(const struct digest *digest, const char *token)
{
    static const char distinct_pairs[] =
        "\\A(?:([a-z-]+)=(?!.*,\\1=)(?:[\\w-]+|\"[^\"\\\\]*\")(?:,|\\z)){0,16}\\z";
    return g_regex_match_simple(distinct_pairs, token, G_REGEX_RAW | G_REGEX_DOTALL, 0) &&
           (digest->started || !g_str_has_prefix(token, "rspauth="));
}

GBytes *digest_step(struct digest *digest, GBytes *token, GError **error)
{
    size_t size = g_bytes_get_size(token);
    /* Cyrus may look past the end of a token that has no NUL. */
    g_autofree char *in = g_strndup(size > 0 ? g_bytes_get_data(token, NULL) : "", size);
    if (!is_safe_for_cyrus(digest, in)) {
        fail_with(error, "SASL: the token is malformed, or out of turn");
        return NULL;
    }
    const char *out = NULL;
    unsigned out_size = 0;
    int result;
    if (digest->side == GATE_DIALLER)
        result = sasl_client_step(digest->connection, in, (unsigned)size, NULL, &out, &out_size);
    else if (digest->started)
        result = sasl_server_step(digest->connection, in, (unsigned)size, &out, &out_size);
    else
        result = sasl_server_start(digest->connection, MECHANISM, NULL, 0, &out, &out_size);
    digest->started = true;
    digest->done = result == SASL_OK;
    if (result == SASL_OK || result == SASL_CONTINUE)
        return g_bytes_new(out, out_size);
    fail_with(error, "SASL: %s", sasl_errstring(result, NULL, NULL));
    return NULL;
}

bool digest_is_done(const struct digest *digest)
{
    return digest->done;
}
