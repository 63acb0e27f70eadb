/* A daemon's command line, environment and properties file. They give settings that can be listed
 * and handed to a child, or errors of one line each. */
#include <string.h>

#include "settings/listing.h"
#include "settings/settings.h"
#include "tests/fuzz/script.h"
#include "tests/fuzz/target.h"

enum {
    ARGUMENT,
    VARIABLE,
    FILE_LINE,
    KINDS
};

/* The contents of every file. The two functions below override GLib's, so that a path in the
 * fuzzer's input is never really opened. */
static GString *any_file;

gboolean g_file_test(const char *filename G_GNUC_UNUSED, GFileTest test G_GNUC_UNUSED)
{
    return TRUE;
}

gboolean g_file_get_contents(const char *filename G_GNUC_UNUSED, char **contents, gsize *length,
                             GError **error G_GNUC_UNUSED)
{
    *contents = g_memdup2(any_file->str, any_file->len + 1);
    if (length)
        *length = any_file->len;
    return TRUE;
}

const ProtobufCMessageDescriptor *step_payload_type(const struct step *step G_GNUC_UNUSED)
{
    return NULL;
}

static void load(enum daemon daemon, char **argv, char **environment)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Settings) settings = settings_load(daemon, argv, environment, &error);
    if (!settings) {
        g_assert(g_utf8_validate(error->message, -1, NULL) && !strchr(error->message, '\r'));
        return;
    }
    g_free(settings_describe(settings));
    if (daemon == DAEMON_WORKER) {
        g_autoptr(GVariant) packed = g_variant_ref_sink(settings_pack(settings));
        settings_free(settings_unpack(packed, &error));
        g_assert_no_error(error);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GPtrArray) script = script_read(data, size);
    g_autoptr(GPtrArray) argv = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    g_autoptr(GPtrArray) environment = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    g_autoptr(GString) file = any_file = g_string_new(NULL);
    g_ptr_array_add(argv, g_strdup("firesteel"));
    FOR_EACH_VALUE (struct step, step, script) {
        g_autofree char *text = step_text(step);
        if (step->kind % KINDS == FILE_LINE) {
            g_string_append_len(file, g_bytes_get_data(step->payload, NULL),
                                (gssize)g_bytes_get_size(step->payload));
            g_string_append_c(file, '\n');
        } else if (!g_str_has_prefix(text, "--help")) { /* which exits */
            g_ptr_array_add(step->kind % KINDS == ARGUMENT ? argv : environment, g_strdup(text));
        }
    }
    g_ptr_array_add(environment, g_strdup("SPARK_CONF_DIR=conf"));
    load(DAEMON_MASTER, (char **)argv->pdata, (char **)environment->pdata);
    g_ptr_array_add(argv, g_strdup("spark://master:7077"));
    load(DAEMON_WORKER, (char **)argv->pdata, (char **)environment->pdata);
    return 0;
}
