#include "takeover/spark_records.h"

#include "base/id_pattern.h"
#include "cluster/persistence/record_checks.h"
#include "cluster/requests/secret_masking.h"
#include "spark/descriptions.h"
#include "spark/inbound.h"
#include "spark/java_stream.h"

#define ARENA_RECORD(arena, Type, ...) \
    ARENA_PB(arena, Type, .format = RECORD_FORMAT, .sealed = true, __VA_ARGS__)

static const void *decode_application_info(struct inbound *inbound, struct named_value info)
{
    struct decoder *decoder = &inbound->decoder;
    Fs__ApplicationDescription *description =
        decode_application(decoder, decode_field(decoder, info, "desc"));
    Fs__Endpoint *driver = decode_sender(inbound, decode_field(decoder, info, "driver"));
    return ARENA_RECORD(decoder->arena, AppRecord, .id = text_field(decoder, info, "id"),
                        .started_ms = number_field(decoder, info, "startTime"),
                        .description = description, .driver = driver);
}

static const void *decode_driver_info(struct inbound *inbound, struct named_value info)
{
    struct decoder *decoder = &inbound->decoder;
    return ARENA_RECORD(decoder->arena, DriverRecord, .id = text_field(decoder, info, "id"),
                        .started_ms = number_field(decoder, info, "startTime"),
                        .description = decode_driver(decoder, decode_field(decoder, info, "desc")));
}

/* The class id of a WorkerInfo changes with every method that Spark adds to it. But a map shows its
 * Scala version: in 2.13 the empty one is a proxy, and every other has the class id 3. */
static unsigned families_of_map(const struct java_value *map)
{
    bool is_2_13 = java_is(map, "scala.runtime.ModuleSerializationProxy") ||
                   (map->kind == JAVA_OBJECT && map->class->id == 3);
    unsigned scala_2_12 = FAMILY_BIT(SPARK_3_3) | FAMILY_BIT(SPARK_3_4);
    return is_2_13 ? ANY_FAMILY & ~scala_2_12 : scala_2_12;
}

static const void *decode_worker_info(struct inbound *inbound, struct named_value info)
{
    struct decoder *decoder = &inbound->decoder;
    Fs__Allocation *capacity =
        ARENA_PB(decoder->arena, Allocation, .cores = amount_field(decoder, info, "cores"),
                 .memory_mb = amount_field(decoder, info, "memory"));
    decode_resources(decoder, info, capacity);
    decoder->families &= families_of_map(decode_field(decoder, info, "resources").value);
    Fs__WorkerDescription *description =
        ARENA_PB(decoder->arena, WorkerDescription, .id = text_field(decoder, info, "id"),
                 .endpoint = decode_sender(inbound, decode_field(decoder, info, "endpoint")),
                 .web_ui_url = text_field(decoder, info, "webUiAddress"), .capacity = capacity);
    return ARENA_RECORD(decoder->arena, WorkerRecord, .description = description,
                        .processes_unknown = true);
}

static const struct {
    const char *prefix;
    const char *class_name;
    const void *(*decode)(struct inbound *inbound, struct named_value info);
} kinds[FOLDER_COUNT] = {
    [FOLDER_APPS] = {"app_", "ApplicationInfo", decode_application_info},
    [FOLDER_DRIVERS] = {"driver_", "DriverInfo", decode_driver_info},
    [FOLDER_WORKERS] = {"worker_", "WorkerInfo", decode_worker_info},
};

const char *spark_record_id(const char *name, enum folder *folder)
{
    for (*folder = 0; *folder < FOLDER_COUNT; (*folder)++) {
        const char *prefix = kinds[*folder].prefix;
        if (prefix && g_str_has_prefix(name, prefix))
            return name + strlen(prefix);
    }
    return NULL;
}

void *spark_record_read(enum folder folder, const char *id, GBytes *value,
                        const struct keyring *keyring, GError **error)
{
    g_auto(Arena) arena = {0};
    struct cursor input = cursor_over(value);
    const struct java_value *info = id_check(id, error) ? java_read(&arena, &input, error) : NULL;
    if (!info)
        return NULL;

    struct inbound inbound = {.decoder = {.arena = &arena, .families = ANY_FAMILY}};
    const void *decoded =
        kinds[folder].decode(&inbound, (struct named_value){kinds[folder].class_name, info});
    reference_free(inbound.sender);
    if (!decoder_finish(&inbound.decoder, error))
        return NULL;

    void *masked = copy_without_secret(decoded, keyring, error);
    if (!masked)
        return NULL;
    g_autoptr(GBytes) packed = pb_pack(masked);
    pb_free(masked);
    return record_read(&(struct record){folder, (char *)id, packed}, error);
}
