#include "takeover/preview.h"

#include "base/error.h"
#include "ha/zookeeper/call.h"
#include "ha/zookeeper/reader.h"
#include "takeover/import_report.h"
#include "takeover/latch.h"
#include "takeover/page_reader.h"
#include "takeover/spark_records.h"
#include "takeover/takeover.h"

enum source {
    SOURCE_LATCH,
    SOURCE_IDS,
    SOURCE_RECORDS,
    SOURCE_COUNT,
};

struct preview {
    struct import *import;
    GPtrArray *latch_names;
    unsigned znodes[SOURCE_COUNT];
};

static void on_znode(void *context, size_t source, const char *name, GBytes *value)
{
    struct preview *preview = context;
    preview->znodes[source]++;
    if (source == SOURCE_LATCH)
        g_ptr_array_add(preview->latch_names, g_strdup(name));
    else if (source == SOURCE_RECORDS)
        import_add_record(preview->import, name, value);
}

static char *describe(struct loop *loop, struct import *import, unsigned spark_masters)
{
    struct page_reader *pages = page_reader_new(loop, import);
    while (!page_reader_advance(pages))
        event_base_loop(loop_base(loop), EVLOOP_ONCE);
    page_reader_free(pages);
    import_log_warnings(import);

    g_autofree char *count = import_count(import);
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "Spark's masters in the election: %u\n", spark_masters);
    g_string_append_printf(text, "This master would take over %s.\n", count);
    import_list(import, text);
    return g_string_free(text, FALSE);
}

char *takeover_preview(const struct settings *settings, GError **error)
{
    const char *dir = settings->zookeeper_dir;
    g_autofree char *latch_path = g_strconcat(dir, LATCH_FOLDER, NULL);
    g_autofree char *ids_path = g_strconcat(dir, ZK_ROOT_SUFFIX "/", folder_name(FOLDER_IDS), NULL);
    g_autofree char *records_path = g_strconcat(dir, SPARK_RECORDS_FOLDER, NULL);
    const struct zk_folder folders[SOURCE_COUNT] = {[SOURCE_LATCH] = {.path = latch_path},
                                                    [SOURCE_IDS] = {.path = ids_path},
                                                    [SOURCE_RECORDS] = {.path = records_path}};
    g_autoptr(Import) import = import_new(settings);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    struct preview preview = {.import = import, .latch_names = names};
    g_autoptr(Loop) loop = loop_new(error);
    if (!loop || !zk_read_folders(loop, settings, folders, SOURCE_COUNT, on_znode, &preview, error))
        return NULL;

    struct latch latch = {0};
    latch_update(&latch, (char **)names->pdata, names->len, 0);
    bool has_barrier = latch.has_barrier;
    unsigned spark_masters = latch.spark_masters;
    latch_clear(&latch);
    bool store_is_used = preview.znodes[SOURCE_IDS] > 0;
    if (store_is_used && has_barrier)
        return g_strdup("The cluster has been taken over from Spark already.\n");
    if (store_is_used && preview.znodes[SOURCE_RECORDS] > 0) {
        fail_with(error, "this master would not lead: " TWO_CLUSTERS_FORMAT, dir, dir);
        return NULL;
    }
    return describe(loop, import, spark_masters);
}
