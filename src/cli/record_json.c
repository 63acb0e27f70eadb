#include "cli/record_json.h"

#include "cluster/persistence/record_checks.h"
#include "settings/redaction.h"
#include "web/message_json.h"

static char *hide(const GRegex *secret, const struct field_value *value)
{
    const ProtobufCMessageDescriptor *type = value->message->descriptor;
    const char *name = value->field->name;
    char *const *texts = value->all;
    const char *text = texts[value->index];
    if (type == PB_DESCRIPTOR_Command && !g_str_equal(name, "main_class"))
        return redact_argument(secret, value->index ? texts[value->index - 1] : "", text);

    if (type == PB_DESCRIPTOR_Variable && g_str_equal(name, "value"))
        return redact_value(secret, ((const Fs__Variable *)value->message)->name, text);
    if (g_str_has_suffix(name, "_url"))
        return redact_value(secret, "", text);
    return g_strdup(g_str_equal(name, "token") && *text ? REDACTED : text);
}

static json_t *text_json(const GRegex *secret, const struct field_value *value)
{
    g_autofree char *text = hide(secret, value);
    return json_string(text);
}

static json_t *show_value(void *secret, const struct field_value *value)
{
    switch (value->field->type) {
    case PROTOBUF_C_TYPE_STRING:
        return text_json(secret, value);
    case PROTOBUF_C_TYPE_BYTES:
        return json_pack("{sI}", "bytes",
                         (json_int_t)((const ProtobufCBinaryData *)value->all)[value->index].len);
    case PROTOBUF_C_TYPE_FIXED64:
        return json_sprintf("%016" G_GINT64_MODIFIER "x",
                            ((const uint64_t *)value->all)[value->index]);
    default:
        return NULL;
    }
}

json_t *record_json(const struct record *record, GRegex *secret)
{
    g_autoptr(GError) error = NULL;
    void *message = record_read(record, &error);
    if (!message) {
        g_autofree char *reason = g_utf8_make_valid(error->message, -1);
        return json_pack("{ss sI}", "unreadable", reason, "bytes",
                         (json_int_t)g_bytes_get_size(record->value));
    }
    json_t *json = message_json_with(message, &(struct json_override){show_value, secret});
    pb_free(message);
    return json;
}
