#include "spark/auth/spark_gate.h"

#include "base/error.h"
#include "spark/auth/auth_engine.h"
#include "spark/auth/digest.h"
#include "spark/rpc.h"
#include "spark/wire.h"

#define WRONG_SECRET "the two sides do not hold the same spark.authenticate.secret"

enum {
    STEP_HEADER_SIZE = RPC_HEADER_SIZE + 1 + 8 + 4,
    MAX_REQUEST_SIZE = 4 << 10,
    /* This is larger because a failure from Spark carries a stack trace. */
    MAX_RESPONSE_SIZE = 32 << 10,
    /* The longest handshake is a refused AuthEngine offer followed by the two steps of SASL. */
    MAX_STEPS = 3,
};

struct spark_gate {
    struct gate interface;
    const struct spark_security *security;
    enum gate_side side;
    unsigned steps;
    GError *refusal; /* the acceptor's answer to every request, once one has failed */
    /* At most one of these is set. */
    struct digest *digest;
    struct auth_engine *engine;
};

struct step {
    enum rpc_type type;
    uint64_t id;
    GBytes *body;
};

/* Takes over @frame. */
static void put_frame(struct evbuffer *wire, GBytes *frame)
{
    evbuffer_add(wire, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame));
    g_bytes_unref(frame);
}

static void put_step(struct evbuffer *wire, struct step step)
{
    struct cursor body = cursor_over(step.body);
    put_frame(wire, rpc_frame_new(step.type, step.id, body.at, body.left));
}

/* Returns false, and leaves @error unset, until a whole step has arrived. */
static bool take_step(struct evbuffer *wire, enum gate_side side, struct step *step, GError **error)
{
    struct cursor header = {evbuffer_pullup(wire, STEP_HEADER_SIZE), STEP_HEADER_SIZE, false};
    if (!header.at)
        return false;
    uint64_t size = cursor_number(&header, RPC_HEADER_SIZE);
    step->type = cursor_number(&header, 1);
    step->id = cursor_number(&header, 8);
    if (size < STEP_HEADER_SIZE ||
        size > (side == GATE_ACCEPTOR ? MAX_REQUEST_SIZE : MAX_RESPONSE_SIZE))
        return fail_with(error, "it has not authenticated");
    if (evbuffer_get_length(wire) < size)
        return false;
    step->body = g_bytes_new(evbuffer_pullup(wire, (ssize_t)size) + STEP_HEADER_SIZE,
                             size - STEP_HEADER_SIZE);
    evbuffer_drain(wire, size);
    return true;
}

/* The secret that the gate has chosen. If the keyring lacks that, chooses the main one. */
static const char *chosen_secret(struct spark_gate *self)
{
    const struct keyring *keyring = self->security->keyring;
    if (!keyring_find(keyring, self->interface.secret_id))
        self->interface.secret_id = keyring->ids[0];
    return keyring_find(keyring, self->interface.secret_id);
}

/* ---- The dialler ---- */

static void send_token(struct evbuffer *reply, GBytes *token)
{
    size_t size = 0;
    const void *data = token ? g_bytes_get_data(token, &size) : "";
    GString *body = g_string_new(NULL);
    put_number(body, RPC_SASL_TAG, 1);
    put_counted(body, SPARK_SASL_USER, 4);
    put_number(body, size, 4);
    put_bytes(body, data, size);
    g_autoptr(GBytes) bytes = g_string_free_to_bytes(body);
    put_step(reply, (struct step){RPC_REQUEST, 0, bytes});
}

static void begin(struct spark_gate *self, bool encrypt, struct evbuffer *reply)
{
    const struct spark_security *security = self->security;
    g_clear_pointer(&self->engine, auth_engine_free);
    if (encrypt) {
        self->engine = auth_engine_new(chosen_secret(self), security->engine_version, GATE_DIALLER);
        put_step(reply, (struct step){RPC_REQUEST, 0, auth_engine_offer(self->engine)});
    } else {
        self->digest = digest_new(chosen_secret(self), GATE_DIALLER);
        send_token(reply, NULL);
    }
}

static bool on_response(struct spark_gate *self, const struct step *step, struct evbuffer *reply,
                        GError **error)
{
    if (step->type == RPC_FAILURE && self->engine && self->security->sasl_fallback) {
        begin(self, false, reply);
        return true;
    }
    if (step->type != RPC_RESPONSE)
        return fail_with(error,
                         "it refuses us: it has another secret, or authenticates another way");
    if (self->engine) {
        self->interface.open = auth_engine_accept(self->engine, step->body);
        return self->interface.open || fail_with(error, WRONG_SECRET);
    }
    g_autoptr(GBytes) token = digest_step(self->digest, step->body, error);
    self->interface.open = digest_is_done(self->digest);
    if (token && !self->interface.open)
        send_token(reply, token);
    return token != NULL;
}

/* ---- The acceptor ---- */

static GBytes *answer_offer(struct spark_gate *self, GBytes *offer, GError **error)
{
    const struct keyring *keyring = self->security->keyring;
    for (size_t i = 0; i < keyring->count; i++) {
        g_clear_pointer(&self->engine, auth_engine_free);
        self->engine =
            auth_engine_new(keyring->secrets[i], self->security->engine_version, GATE_ACCEPTOR);
        self->interface.secret_id = keyring->ids[i];
        self->interface.open = auth_engine_accept(self->engine, offer);
        if (self->interface.open)
            return g_bytes_ref(auth_engine_offer(self->engine));
    }
    fail_with(error, WRONG_SECRET);
    return NULL;
}

/* @body's tag has been read already. */
static GBytes *answer_token(struct spark_gate *self, struct cursor *body, GError **error)
{
    cursor_take(body, cursor_number(body, 4)); /* the app's id */
    cursor_take(body, 4);                      /* the token's size */
    g_autoptr(GBytes) token = g_bytes_new(body->at, body->ran_out ? 0 : body->left);
    if (!self->digest)
        self->digest = digest_new(chosen_secret(self), GATE_ACCEPTOR);
    secret_id proved = digest_choose_secret(self->digest, self->security->keyring, token);
    if (proved != NO_SECRET)
        self->interface.secret_id = proved;
    GBytes *answer = digest_step(self->digest, token, error);
    self->interface.open = digest_is_done(self->digest);
    g_prefix_error(error, WRONG_SECRET ": ");
    return answer;
}

static void on_request(struct spark_gate *self, const struct step *step, struct evbuffer *reply)
{
    if (self->refusal) {
        put_frame(reply, rpc_failure(step->id, self->refusal->message));
        return;
    }
    GError **error = &self->refusal;
    const struct spark_security *security = self->security;
    struct cursor body = cursor_over(step->body);
    uint64_t tag = step->type == RPC_REQUEST ? cursor_number(&body, 1) : 0;
    if (tag == RPC_AUTH_ENGINE_TAG && !security->encrypt) {
        /* The link stays open, for a peer that falls back on SASL. */
        put_frame(reply,
                  rpc_failure(step->id, "spark.network.crypto.enabled is false in this cluster"));
        return;
    }
    g_autoptr(GBytes) answer = NULL;
    if (tag == RPC_AUTH_ENGINE_TAG && !self->digest)
        answer = answer_offer(self, step->body, error);
    else if (tag != RPC_SASL_TAG)
        fail_with(error,
                  "this cluster needs spark.authenticate=true and its spark.authenticate.secret");
    else if (security->encrypt && !security->sasl_fallback)
        fail_with(error, "this cluster needs spark.network.crypto.enabled=true");
    else
        answer = answer_token(self, &body, error);

    if (self->refusal)
        put_frame(reply, rpc_failure(step->id, self->refusal->message));
    else
        put_step(reply, (struct step){RPC_RESPONSE, step->id, answer});
}

/* ---- The gate ---- */

static bool shake_hands(struct spark_gate *self, struct evbuffer *wire, struct evbuffer *reply,
                        GError **error)
{
    if (self->side == GATE_DIALLER && !self->digest && !self->engine)
        begin(self, self->security->encrypt, reply);
    struct step step = {0};
    while (!self->interface.open && take_step(wire, self->side, &step, error)) {
        g_autoptr(GBytes) body = step.body;
        if (++self->steps > MAX_STEPS)
            return fail_with(error, "its handshake does not end");
        if (self->side == GATE_ACCEPTOR)
            on_request(self, &step, reply);
        else if (!on_response(self, &step, reply, error))
            return false;
    }
    return !*error;
}

static bool receive(struct gate *interface, struct evbuffer *wire, struct evbuffer *plain,
                    struct evbuffer *reply, GError **error)
{
    struct spark_gate *self = (struct spark_gate *)interface;
    interface->refusing = false;
    if (!interface->open && !shake_hands(self, wire, reply, error))
        return false;
    /* Spark's own server leaves the link open too. If it closed, the client could report that and
     * exit before it had read the reason. */
    interface->refusing = self->refusal != NULL;
    if (self->refusal)
        return fail_with(error, "%s", self->refusal->message);
    if (interface->open && self->engine)
        auth_engine_decrypt(self->engine, wire, plain);
    else if (interface->open)
        evbuffer_add_buffer(plain, wire);
    return true;
}

static void send_through(struct gate *interface, struct evbuffer *plain, struct evbuffer *wire)
{
    const struct spark_gate *self = (struct spark_gate *)interface;
    if (self->engine)
        auth_engine_encrypt(self->engine, plain, wire);
    else
        evbuffer_add_buffer(wire, plain);
}

static void free_gate(struct gate *interface)
{
    struct spark_gate *self = (struct spark_gate *)interface;
    g_clear_pointer(&self->digest, digest_free);
    g_clear_pointer(&self->engine, auth_engine_free);
    g_clear_error(&self->refusal);
    g_free(self);
}

struct gate *spark_gate_new(const struct spark_security *security, enum gate_side side,
                            secret_id id)
{
    struct spark_gate *gate = g_new(struct spark_gate, 1);
    *gate = (struct spark_gate){
        .interface = {.secret_id = id, .receive = receive, .send = send_through, .free = free_gate},
        .security = security,
        .side = side};
    return &gate->interface;
}

struct gate *spark_gate_refusing(const char *reason)
{
    struct gate *gate = spark_gate_new(NULL, GATE_ACCEPTOR, NO_SECRET);
    fail_with(&((struct spark_gate *)gate)->refusal, "%s", reason);
    return gate;
}
