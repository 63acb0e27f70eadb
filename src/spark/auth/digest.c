#include "spark/auth/digest.h"

#include <openssl/rand.h>
#include <sasl/sasl.h>
#include <sasl/saslplug.h>

#include "auth/secret.h"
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
    BASE64_LINE_SIZE = 76,
    MD5_SIZE = 16,
};

struct digest {
    enum gate_side side;
    char *password;
    bool done;

    /* The acceptor's */
    sasl_callback_t callbacks[2];
    sasl_conn_t *connection;
    bool started;

    char *expected_proof; /* the dialler's, once it has answered the challenge */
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
        *value = digest->password;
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
    const char **mechanisms = sasl_global_listmech();
    if (mechanisms && g_strv_contains(mechanisms, MECHANISM))
        return true;
    digest_library_stop();
    return fail_with(error, "Cyrus SASL lacks " MECHANISM ": install libsasl2-modules");
}

void digest_library_stop(void)
{
    sasl_server_done();
}

/* ---- The acceptor ---- */

static GBytes *step_as_acceptor(struct digest *digest, const char *token, GError **error)
{
    const char *out = NULL;
    unsigned size = 0;
    int result = digest->started
                     ? sasl_server_step(digest->connection, token, strlen(token), &out, &size)
                     : sasl_server_start(digest->connection, MECHANISM, NULL, 0, &out, &size);
    digest->started = true;
    digest->done = result == SASL_OK;
    if (result == SASL_OK || result == SASL_CONTINUE)
        return g_bytes_new(out, size);
    fail_with(error, "SASL: %s", sasl_errstring(result, NULL, NULL));
    return NULL;
}

/* ---- The dialler ----
 *
 * This side follows RFC 2831 without Cyrus, whose client blocks on a lookup of this host's own name
 * for every connection, and has no option to skip it. */

/* The RFC's response-value. @method is "AUTHENTICATE" in our proof, and empty in the server's. */
static char *compute_proof(const char *password, const char *nonce, const char *cnonce,
                           const char *method)
{
    g_autofree char *credentials = g_strconcat(USER ":" HOST ":", password, NULL);
    g_autofree char *nonces = g_strdup_printf(":%s:%s", nonce, cnonce);
    uint8_t key[MD5_SIZE];
    g_autoptr(GChecksum) a1 = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(a1, (const guchar *)credentials, -1);
    g_checksum_get_digest(a1, key, &(gsize){sizeof key});
    g_checksum_reset(a1);
    g_checksum_update(a1, key, sizeof key);
    g_checksum_update(a1, (const guchar *)nonces, -1);

    g_autofree char *a2 = g_strconcat(method, ":" SERVICE "/" HOST, NULL);
    g_autofree char *a2_hash = g_compute_checksum_for_string(G_CHECKSUM_MD5, a2, -1);
    g_autofree char *all = g_strdup_printf("%s:%s:00000001:%s:auth:%s", g_checksum_get_string(a1),
                                           nonce, cnonce, a2_hash);
    return g_compute_checksum_for_string(G_CHECKSUM_MD5, all, -1);
}

/* The value of the first pair with this @name in @token, without its quotes, or NULL. */
static char *find_value(const char *token, const char *name)
{
    /* Splitting at the pattern leaves what precedes it, the value, and what follows. */
    g_autofree char *pattern = g_strdup_printf("(?:\\A|,)%s=(?|\"([^\"]+)\"|(\\w+))", name);
    g_auto(GStrv) parts = g_regex_split_simple(pattern, token, G_REGEX_RAW, 0);
    return g_strv_length(parts) >= 2 ? g_strdup(parts[1]) : NULL;
}

static GBytes *answer_challenge(struct digest *digest, const char *challenge, GError **error)
{
    g_autofree char *nonce = find_value(challenge, "nonce");
    uint8_t random[MD5_SIZE];
    if (!nonce || RAND_bytes(random, sizeof random) != 1) {
        fail_with(error, "SASL: the challenge cannot be answered");
        return NULL;
    }
    g_autofree char *cnonce = g_base64_encode(random, sizeof random);
    g_autofree char *ours = compute_proof(digest->password, nonce, cnonce, "AUTHENTICATE");
    g_autofree char *theirs = compute_proof(digest->password, nonce, cnonce, "");
    digest->expected_proof = g_strconcat("rspauth=", theirs, NULL);
    char *response = g_strdup_printf(
        "charset=utf-8,username=\"" USER "\",realm=\"" HOST "\",nonce=\"%s\",nc=00000001,"
        "cnonce=\"%s\",digest-uri=\"" SERVICE "/" HOST "\",response=%s,qop=auth",
        nonce, cnonce, ours);
    return g_bytes_new_take(response, strlen(response));
}

static GBytes *step_as_dialler(struct digest *digest, const char *token, GError **error)
{
    if (!digest->expected_proof)
        return answer_challenge(digest, token, error);
    digest->done = secret_equal(token, digest->expected_proof);
    if (digest->done)
        return g_bytes_new("", 0);
    fail_with(error, "SASL: it does not hold the same secret");
    return NULL;
}

/* ---- One exchange ---- */

/* Spark's password is the secret in base64, with a newline between lines. */
static char *make_password(const char *secret)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)secret, strlen(secret));
    GString *text = g_string_new(encoded);
    for (size_t at = BASE64_LINE_SIZE; at < text->len; at += BASE64_LINE_SIZE + 1)
        g_string_insert_c(text, (gssize)at, '\n');
    return g_string_free(text, FALSE);
}

struct digest *digest_new(const char *secret, enum gate_side side)
{
    struct digest *digest = g_new(struct digest, 1);
    *digest = (struct digest){
        .side = side,
        .password = make_password(secret),
        .callbacks = {CALLBACK(SASL_CB_GETOPT, get_option, digest)},
    };
    if (side == GATE_ACCEPTOR) {
        sasl_server_new(SERVICE, HOST, NULL, NULL, NULL, digest->callbacks, SASL_SUCCESS_DATA,
                        &digest->connection);
        /* No security layer: that is qop=auth. */
        sasl_setprop(digest->connection, SASL_SEC_PROPS, &(sasl_security_properties_t){0});
    }
    return digest;
}

void digest_free(struct digest *digest)
{
    sasl_dispose(&digest->connection);
    g_free(digest->expected_proof);
    g_free(digest->password);
    g_free(digest);
}

/* Cyrus leaks the value of a name that comes twice. It accepts many spellings of a name, so we
 * allow only the spelling that Java and Cyrus write, in which a repeat is easy to see. */
static bool is_well_formed(const char *token)
{
    static const char distinct_pairs[] =
        "\\A(?:([a-z-]+)=(?!.*,\\1=)(?:[\\w-]+|\"[^\"\\\\]*\")(?:,|\\z)){0,16}\\z";
    return g_regex_match_simple(distinct_pairs, token, G_REGEX_RAW | G_REGEX_DOTALL, 0);
}

static char *text_of(GBytes *token)
{
    size_t size = g_bytes_get_size(token);
    return g_strndup(size > 0 ? g_bytes_get_data(token, NULL) : "", size);
}

/* Cyrus takes one password and gives one chance, so we find the right one first. It is still Cyrus
 * that checks the proof, against the nonce that it sent. */
secret_id digest_choose_secret(struct digest *digest, const struct keyring *keyring, GBytes *token)
{
    g_autofree char *text = text_of(token);
    g_autofree char *proof = find_value(text, "response");
    g_autofree char *nonce = proof ? find_value(text, "nonce") : NULL;
    g_autofree char *cnonce = nonce ? find_value(text, "cnonce") : NULL;
    for (size_t i = 0; cnonce && i < keyring->count; i++) {
        g_autofree char *password = make_password(keyring->secrets[i]);
        g_autofree char *expected = compute_proof(password, nonce, cnonce, "AUTHENTICATE");
        if (secret_equal(proof, expected)) {
            g_free(digest->password);
            digest->password = g_steal_pointer(&password);
            return keyring->ids[i];
        }
    }
    return NO_SECRET;
}

GBytes *digest_step(struct digest *digest, GBytes *token, GError **error)
{
    g_autofree char *text = text_of(token);
    if (!is_well_formed(text)) {
        fail_with(error, "SASL: the token is malformed");
        return NULL;
    }
    return (digest->side == GATE_DIALLER ? step_as_dialler : step_as_acceptor)(digest, text, error);
}

bool digest_is_done(const struct digest *digest)
{
    return digest->done;
}
