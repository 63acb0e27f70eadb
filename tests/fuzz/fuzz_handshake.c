/* Spark's authentication handshake between two gates, with a man in the middle who forwards, alters
 * and invents messages. Neither gate may open unless both have the same secret. */
#include "spark/auth/digest.h"
#include "spark/auth/spark_gate.h"
#include "spark/wire.h"
#include "tests/fuzz/script.h"
#include "tests/fuzz/target.h"

/* The kinds of step. The step's subject selects the side that receives. */
enum {
    FORWARD, /* the other side's output; the payload is a 16-bit offset and bytes to XOR in */
    SEND,
    SEND_RAW,
    KINDS
};

/* The first step only configures the two sides, by these bits of its subject. */
enum {
    ENCRYPTS = 1,
    FALLS_BACK = 2,
    VERSION_2 = 4,
    BITS_PER_SIDE = 3,
    SAME_SECRET = 1 << 2 * BITS_PER_SIDE,
};

struct side {
    struct spark_security security;
    struct gate *gate;
    struct evbuffer *wire, *plain, *sent;
    GError *error;
};

const ProtobufCMessageDescriptor *step_payload_type(const struct step *step G_GNUC_UNUSED)
{
    return NULL;
}

static void receive(struct side *side)
{
    if (side->error)
        return;
    bool stays = side->gate->receive(side->gate, side->wire, side->plain, side->sent, &side->error);
    g_assert(stays == !side->error);
    g_assert(side->gate->open || evbuffer_get_length(side->plain) == 0);
}

static void side_init(struct side *side, enum gate_side role, unsigned bits)
{
    static const struct keyring one = {1, {"secret"}, {1}};
    static const struct keyring with_it = {2, {"another", "secret"}, {2, 1}};
    static const struct keyring without_it = {1, {"another"}, {2}};
    const struct keyring *accepted = bits & SAME_SECRET ? &with_it : &without_it;
    bits >>= role * BITS_PER_SIDE;
    *side = (struct side){
        .security = {role == GATE_DIALLER ? &one : accepted, bits & ENCRYPTS,
                     bits & VERSION_2 ? 2 : 1, bits & FALLS_BACK},
        .wire = evbuffer_new(),
        .plain = evbuffer_new(),
        .sent = evbuffer_new(),
    };
    side->gate = spark_gate_new(&side->security, role, NO_SECRET);
    receive(side);
}

static void side_clear(struct side *side)
{
    side->gate->free(side->gate);
    evbuffer_free(side->wire);
    evbuffer_free(side->plain);
    evbuffer_free(side->sent);
    g_clear_error(&side->error);
}

static void tamper(struct evbuffer *sent, struct cursor change)
{
    uint8_t *bytes = evbuffer_pullup(sent, -1);
    for (size_t at = cursor_number(&change, 2); at < evbuffer_get_length(sent); at++)
        bytes[at] ^= cursor_number(&change, 1);
}

static void take_step(struct side *side, struct side *other, const struct step *step)
{
    if (step->kind % KINDS == FORWARD) {
        tamper(other->sent, cursor_over(step->payload));
        evbuffer_add_buffer(side->wire, other->sent);
    } else if (g_bytes_get_size(step->payload) > 0) {
        g_autoptr(GBytes) bytes =
            step->kind % KINDS == SEND ? step_spark_frame(step) : g_bytes_ref(step->payload);
        evbuffer_add(side->wire, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    }
    receive(side);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool started;
    started = started || digest_library_start(NULL);
    g_assert(started);

    g_autoptr(GPtrArray) script = script_read(data, size);
    if (script->len == 0)
        return 0;
    unsigned bits = ((struct step *)script->pdata[0])->subject;
    g_ptr_array_remove_index(script, 0);
    struct side sides[2];
    side_init(&sides[0], GATE_DIALLER, bits);
    side_init(&sides[1], GATE_ACCEPTOR, bits);
    FOR_EACH_VALUE (struct step, step, script)
        take_step(&sides[step->subject % 2], &sides[1 - step->subject % 2], step);
    g_assert(bits & SAME_SECRET || !(sides[0].gate->open || sides[1].gate->open));
    side_clear(&sides[0]);
    side_clear(&sides[1]);
    return 0;
}
