#include "tests/fuzz/script.h"

#include "proto/store.h"
#include "spark/rpc.h"
#include "spark/wire.h"

struct step *step_new(uint8_t kind, uint8_t subject, GBytes *payload)
{
    return g_memdup2(&(struct step){kind, subject, payload}, sizeof(struct step));
}

static void step_free(void *step)
{
    g_bytes_unref(((struct step *)step)->payload);
    g_free(step);
}

GPtrArray *script_read(const uint8_t *data, size_t size)
{
    GPtrArray *script = g_ptr_array_new_with_free_func(step_free);
    for (struct cursor input = {data, size, false}; input.left >= 4;) {
        uint8_t kind = cursor_number(&input, 1);
        uint8_t subject = cursor_number(&input, 1);
        size_t claimed = cursor_number(&input, 2);
        size_t present = MIN(claimed, input.left);
        GBytes *payload = g_bytes_new(cursor_take(&input, present), present);
        g_ptr_array_add(script, step_new(kind, subject, payload));
    }
    return script;
}

GString *script_write(const GPtrArray *script)
{
    GString *out = g_string_new(NULL);
    FOR_EACH_VALUE (struct step, step, script) {
        struct cursor payload = cursor_over(step->payload);
        put_number(out, step->kind, 1);
        put_number(out, step->subject, 1);
        put_number(out, payload.left, 2);
        put_bytes(out, payload.at, payload.left);
    }
    return out;
}

char *step_text(const struct step *step)
{
    struct cursor payload = cursor_over(step->payload);
    return payload.left > 0 ? g_strndup((const char *)payload.at, payload.left) : g_strdup("");
}

GBytes *step_spark_frame(const struct step *step)
{
    struct cursor input = cursor_over(step->payload);
    cursor_take(&input, RPC_HEADER_SIZE);
    uint64_t type = cursor_number(&input, 1);
    size_t id_width = type == RPC_ONE_WAY ? 0 : 8;
    uint64_t id = cursor_number(&input, id_width);
    cursor_take(&input, 4);
    if (input.ran_out)
        return g_bytes_ref(step->payload);
    g_autoptr(GBytes) frame = rpc_frame_new(type, id, input.at, input.left);
    /* Copied into a block of the exact size, so that ASan catches a read past the end. */
    return g_bytes_new(g_bytes_get_data(frame, NULL), g_bytes_get_size(frame));
}

const char *script_id(unsigned number)
{
    static const char *const ids[] = {
        IDS_RECORD_ID,
        "app-19700101000000-0000",
        "app-19700101000000-0001",
        "driver-19700101000000-0000",
        "driver-19700101000000-0001",
        "w0",
        "w1",
        "gpu",
        "",
        QUEUES_RECORD_ID,
        "1970-01-01",
        "default",
        "a",
        "a/b",
    };
    return ids[number % G_N_ELEMENTS(ids)];
}
