#include <openssl/ssl.h>

#include "auth/secret.h"
#include "auth/tls_gate.h"
#include "spark/auth/digest.h"
#include "spark/auth/spark_gate.h"
#include "tests/unit/unit.h"

#define SECRET "long enough for its base64 to run over a line, which takes 58 bytes: é"
#define WORDS "what the two sides say to each other"

struct end {
    struct gate *gate;
    struct evbuffer *inbox;
    struct evbuffer *plain;
    GError *error;
};

static const struct keyring ours = {1, {SECRET}, {1}};
static const struct keyring other = {1, {"another"}, {2}};
static const struct keyring several = {3, {"a third", SECRET, "a fourth"}, {3, 1, 4}};

struct outcome {
    secret_id secret_id;
    bool open;
    bool in_clear;
    char refusal[200]; /* the first error of either side */
};

/* Delivers one byte at a time, because a network may split the bytes anywhere. */
static void deliver(struct end *to, struct end *from)
{
    struct evbuffer *arriving = evbuffer_new();
    struct evbuffer *wire = evbuffer_new();
    evbuffer_add_buffer(arriving, to->inbox);
    do
        evbuffer_remove_buffer(arriving, wire, 1);
    while (!to->error && to->gate->receive(to->gate, wire, to->plain, from->inbox, &to->error) &&
           evbuffer_get_length(arriving) > 0);
    evbuffer_free(wire);
    evbuffer_free(arriving);
}

/* Sends a text through both gates. Returns whether it crossed the wire unencrypted. */
static bool converse(struct end *from, struct end *to)
{
    struct evbuffer *words = evbuffer_new();
    for (int i = 0; i < 1000; i++)
        evbuffer_add(words, WORDS, sizeof WORDS);
    from->gate->send(from->gate, words, to->inbox);
    evbuffer_free(words);
    bool in_clear = evbuffer_search(to->inbox, WORDS, sizeof WORDS, NULL).pos >= 0;
    assert_true(to->gate->receive(to->gate, to->inbox, to->plain, from->inbox, &to->error));
    assert_int_equal(evbuffer_get_length(to->plain), 1000 * sizeof WORDS);
    assert_string_equal((char *)evbuffer_pullup(to->plain, -1) + 999 * sizeof WORDS, WORDS);
    return in_clear;
}

/* Frees both gates. */
static struct outcome meet(struct gate *dialler, struct gate *acceptor)
{
    struct end ends[] = {{dialler, evbuffer_new(), evbuffer_new(), NULL},
                         {acceptor, evbuffer_new(), evbuffer_new(), NULL}};
    struct outcome outcome = {0};
    for (int turn = 0; turn < 8; turn++) {
        struct end *end = &ends[turn % 2];
        deliver(end, &ends[1 - turn % 2]);
        if (end->error && !*outcome.refusal)
            g_strlcpy(outcome.refusal, end->error->message, sizeof outcome.refusal);
    }
    outcome.open = dialler->open;
    assert_int_equal(acceptor->open, outcome.open);
    if (outcome.open) {
        outcome.secret_id = acceptor->secret_id;
        assert_int_equal(dialler->secret_id, outcome.secret_id);
        outcome.in_clear = converse(&ends[0], &ends[1]);
        assert_int_equal(converse(&ends[1], &ends[0]), outcome.in_clear);
    }
    for (int i = 0; i < 2; i++) {
        ends[i].gate->free(ends[i].gate);
        evbuffer_free(ends[i].inbox);
        evbuffer_free(ends[i].plain);
        g_clear_error(&ends[i].error);
    }
    return outcome;
}

static struct outcome meet_in_tls(const struct keyring *dialler, const struct keyring *acceptor)
{
    struct tls_keys *keys[] = {tls_keys_new(dialler), tls_keys_new(acceptor)};
    struct outcome outcome =
        meet(tls_gate_new(keys[0], GATE_DIALLER), tls_gate_new(keys[1], GATE_ACCEPTOR));
    tls_keys_free(keys[0]);
    tls_keys_free(keys[1]);
    return outcome;
}

TEST(native_links_open_to_the_same_secret_only)
{
    struct outcome same = meet_in_tls(&ours, &ours);
    assert_true(same.open);
    assert_false(same.in_clear);
    struct outcome wrong = meet_in_tls(&other, &ours);
    assert_false(wrong.open);
    assert_contains(wrong.refusal, "does not hold the same secret");
}

TEST(every_kind_of_link_opens_to_each_secret_of_a_keyring)
{
    assert_true(digest_library_start(NULL));
    for (size_t i = 0; i < several.count; i++) {
        const struct keyring one = {1, {several.secrets[i]}, {several.ids[i]}};
        assert_int_equal(meet_in_tls(&one, &several).secret_id, several.ids[i]);
        for (int encrypt = 0; encrypt < 2; encrypt++) {
            const struct spark_security peer = {&one, encrypt, 1, false};
            const struct spark_security stranger = {&other, encrypt, 1, false};
            const struct spark_security daemon = {&several, encrypt, 1, false};
            assert_int_equal(meet(spark_gate_new(&peer, GATE_DIALLER, NO_SECRET),
                                  spark_gate_new(&daemon, GATE_ACCEPTOR, NO_SECRET))
                                 .secret_id,
                             several.ids[i]);
            assert_true(meet(spark_gate_new(&daemon, GATE_DIALLER, several.ids[i]),
                             spark_gate_new(&peer, GATE_ACCEPTOR, NO_SECRET))
                            .open);
            assert_false(meet(spark_gate_new(&stranger, GATE_DIALLER, NO_SECRET),
                              spark_gate_new(&daemon, GATE_ACCEPTOR, NO_SECRET))
                             .open);
        }
    }
    assert_contains(meet_in_tls(&other, &several).refusal, "does not hold the same secret");
    digest_library_stop();
}

TEST(spark_links_open_as_their_settings_say)
{
    static const struct {
        const char *story;
        struct spark_security dialler, acceptor;
        bool in_clear;
        const char *refusal;
    } cases[] = {
        {"SASL", {&ours, false, 1, true}, {&ours, false, 1, true}, true, NULL},
        {"version 1", {&ours, true, 1, false}, {&ours, true, 1, false}, false, NULL},
        {"version 2", {&ours, true, 2, false}, {&ours, true, 2, false}, false, NULL},
        {"the dialler falls back", {&ours, true, 1, true}, {&ours, false, 1, true}, true, NULL},
        {"the acceptor falls back", {&ours, false, 1, true}, {&ours, true, 1, true}, true, NULL},
        {"the dialler insists",
         {&ours, true, 1, false},
         {&ours, false, 1, true},
         false,
         "refuses us"},
        {"the acceptor insists",
         {&ours, false, 1, true},
         {&ours, true, 1, false},
         false,
         "crypto.enabled=true"},
        {"SASL, wrong secret",
         {&other, false, 1, true},
         {&ours, false, 1, true},
         false,
         "do not hold the same"},
        {"wrong secret",
         {&other, true, 2, true},
         {&ours, true, 2, true},
         false,
         "do not hold the same"},
    };
    assert_true(digest_library_start(NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct outcome outcome = meet(spark_gate_new(&cases[i].dialler, GATE_DIALLER, NO_SECRET),
                                      spark_gate_new(&cases[i].acceptor, GATE_ACCEPTOR, NO_SECRET));
        if (outcome.open != !cases[i].refusal || outcome.in_clear != cases[i].in_clear ||
            (cases[i].refusal && !strstr(outcome.refusal, cases[i].refusal)))
            fail_msg("%s: open=%d in_clear=%d %s", cases[i].story, outcome.open, outcome.in_clear,
                     outcome.refusal);
    }
    digest_library_stop();
}

static SSL_CTX *context_with_certificate(void)
{
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
    X509 *certificate = X509_new();
    X509_set_pubkey(certificate, key);
    X509_gmtime_adj(X509_getm_notBefore(certificate), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 60);
    X509_sign(certificate, key, NULL);
    SSL_CTX *context = SSL_CTX_new(TLS_method());
    assert_true(SSL_CTX_use_cert_and_key(context, certificate, key, NULL, true));
    tls_tune_for_links(context);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return context;
}

TEST(tls_carries_sparks_handshakes_and_does_not_replace_them)
{
    assert_true(digest_library_start(NULL));
    SSL_CTX *context = context_with_certificate();
    struct outcome bare = meet(tls_gate_around(NULL, context, GATE_DIALLER),
                               tls_gate_around(NULL, context, GATE_ACCEPTOR));
    assert_true(bare.open && !bare.in_clear);
    for (int encrypt = 0; encrypt < 2; encrypt++) {
        const struct spark_security acceptor = {&several, encrypt, 2, false};
        const struct spark_security diallers[] = {{&ours, encrypt, 2, false},
                                                  {&other, encrypt, 2, false}};
        struct outcome outcomes[2];
        for (int i = 0; i < 2; i++)
            outcomes[i] =
                meet(tls_gate_around(spark_gate_new(&diallers[i], GATE_DIALLER, NO_SECRET), context,
                                     GATE_DIALLER),
                     tls_gate_around(spark_gate_new(&acceptor, GATE_ACCEPTOR, NO_SECRET), context,
                                     GATE_ACCEPTOR));
        assert_true(outcomes[0].open && !outcomes[0].in_clear);
        assert_int_equal(outcomes[0].secret_id, ours.ids[0]);
        assert_false(outcomes[1].open);
        assert_contains(outcomes[1].refusal, "do not hold the same");
    }
    SSL_CTX_free(context);
    digest_library_stop();
}

/* Frees @dialler. */
static enum tls_hello classify_bytewise(struct gate *dialler)
{
    g_autoptr(GError) error = NULL;
    struct evbuffer *hello = evbuffer_new();
    struct evbuffer *wire = evbuffer_new();
    assert_true(dialler->receive(dialler, wire, wire, hello, &error));
    while (evbuffer_get_length(hello) > 0) {
        assert_int_equal(tls_classify_hello(wire), HELLO_INCOMPLETE);
        evbuffer_remove_buffer(hello, wire, 1);
    }
    enum tls_hello kind = tls_classify_hello(wire);
    evbuffer_free(hello);
    evbuffer_free(wire);
    dialler->free(dialler);
    return kind;
}

TEST(a_whole_hello_tells_a_native_peer_from_sparks)
{
    struct tls_keys *keys = tls_keys_new(&ours);
    SSL_CTX *context = context_with_certificate();
    assert_int_equal(classify_bytewise(tls_gate_new(keys, GATE_DIALLER)), HELLO_NATIVE);
    assert_int_equal(classify_bytewise(tls_gate_around(NULL, context, GATE_DIALLER)), HELLO_OTHER);
    SSL_CTX_free(context);
    tls_keys_free(keys);
}

static GBytes *step(struct digest *digest, const char *token)
{
    g_autoptr(GBytes) bytes = g_bytes_new(token, strlen(token));
    return digest_step(digest, bytes, NULL);
}

TEST(a_dialler_does_not_trust_a_server_that_cannot_prove_the_secret)
{
    static const char *const proofs[] = {"", "rspauth=0123456789abcdef0123456789abcdef"};
    for (size_t i = 0; i < G_N_ELEMENTS(proofs); i++) {
        struct digest *digest = digest_new(SECRET, GATE_DIALLER);
        assert_null(step(digest, proofs[i]));
        g_autoptr(GBytes) response = step(digest, "realm=\"default\",nonce=\"abc\"");
        assert_non_null(response);
        assert_null(step(digest, proofs[i]));
        assert_false(digest_is_done(digest));
        digest_free(digest);
    }
}

TEST(an_unauthenticated_peer_cannot_make_a_gate_hold_much)
{
    static const uint8_t large_hello[] = {TLS_FIRST_BYTE, 3, 1, 0, 100, 1, 1, 255, 255};
    static const uint8_t large_step[21] = {0, 0, 0, 0, 0, 0, 0x10, 1, 3};
    struct tls_keys *keys = tls_keys_new(&ours);
    const struct {
        struct gate *gate;
        const void *bytes;
        size_t size;
    } cases[] = {
        {tls_gate_new(keys, GATE_ACCEPTOR), large_hello, sizeof large_hello},
        {spark_gate_new(&(struct spark_security){&ours, false, 1, true}, GATE_ACCEPTOR, NO_SECRET),
         large_step, sizeof large_step},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        struct evbuffer *wire = evbuffer_new();
        evbuffer_add(wire, cases[i].bytes, cases[i].size);
        assert_false(cases[i].gate->receive(cases[i].gate, wire, wire, wire, &error));
        cases[i].gate->free(cases[i].gate);
        evbuffer_free(wire);
    }
    tls_keys_free(keys);
}

/* Users keep their tokens and ZooKeeper keeps its ACLs, so a release must never change these. */
TEST(derived_keys_are_fixed)
{
    g_autofree char *token = secret_http_token("secret");
    g_autofree char *password = secret_zookeeper_password("secret");
    assert_string_equal(token, "caf24785c322beb7513107a41500bbd811d31e9a85228723c9abee3357c77956");
    assert_string_equal(password,
                        "1b84766dfe496f828c17748d59ebe8adc330f99368c21beba73f9f739e4415f0");
    g_autofree char *read_only = secret_read_only_token("secret");
    assert_string_equal(read_only,
                        "bdda536ba253bed24cb97ec775b57ad92c41e5a0df9252861e86c6be55785afc");
    assert_true(secret_equal(token, token));
    assert_false(secret_equal(password, token));
    assert_false(secret_equal("", token));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(native_links_open_to_the_same_secret_only),
        cmocka_unit_test(every_kind_of_link_opens_to_each_secret_of_a_keyring),
        cmocka_unit_test(spark_links_open_as_their_settings_say),
        cmocka_unit_test(tls_carries_sparks_handshakes_and_does_not_replace_them),
        cmocka_unit_test(a_whole_hello_tells_a_native_peer_from_sparks),
        cmocka_unit_test(a_dialler_does_not_trust_a_server_that_cannot_prove_the_secret),
        cmocka_unit_test(an_unauthenticated_peer_cannot_make_a_gate_hold_much),
        cmocka_unit_test(derived_keys_are_fixed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
