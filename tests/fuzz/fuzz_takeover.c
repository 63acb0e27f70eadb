/* One of Spark's stored records, or a stock worker's page. The first line is the znode's name, or
 * the worker's id. Whatever is imported must be a record that a leader can load. */
#include "base/collections.h"
#include "cluster/persistence/record_checks.h"
#include "takeover/import_report.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *newline = size > 0 ? memchr(data, '\n', size) : NULL;
    if (!newline)
        return 0;
    g_autofree char *name = g_strndup((const char *)data, newline - data);
    const char *rest = (const char *)newline + 1;
    size_t rest_size = data + size - (newline + 1);
    g_autoptr(GBytes) value = g_bytes_new(rest, rest_size);

    const struct settings settings = {.rpc_ssl_enabled = true};
    g_autoptr(Import) import = import_new(&settings);
    import_add_record(import, name, value);
    import_add_page(import, PB(WorkerDescription, .id = name, .web_ui_url = ""), rest, rest_size,
                    NULL);
    import_finish(import);
    g_autoptr(GString) text = g_string_new(NULL);
    import_list(import, text);

    g_autoptr(GPtrArray) records = import_to_records(import, 0);
    unsigned unreadable = 0;
    FOR_EACH_VALUE (struct record, record, records) {
        void *message = record_read(record, NULL);
        unreadable += !message;
        pb_free(message);
    }
    g_assert_cmpuint(unreadable, ==, import->unreadable->len);
    return 0;
}
