/* firesteel store dump */
#include "base/collections.h"
#include "base/error.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/record_json.h"
#include "cli/terminal.h"
#include "ha/ha.h"

static int compare_records(const void *a, const void *b)
{
    const struct record *left = *(const struct record *const *)a;
    const struct record *right = *(const struct record *const *)b;
    int order = strcmp(folder_name(left->folder), folder_name(right->folder));
    return order ? order : strcmp(left->id, right->id);
}

static bool dump(const struct settings *settings, GError **error)
{
    g_autoptr(Loop) loop = loop_new(error);
    g_autoptr(GPtrArray) records = loop ? ha_read(loop, settings, error) : NULL;
    if (!records)
        return false;
    g_ptr_array_sort(records, compare_records);
    g_autoptr(GRegex) secret = g_regex_new(settings->redaction_regex, 0, 0, NULL);
    json_t *all = json_object();
    FOR_EACH_VALUE (struct record, record, records) {
        g_autofree char *id = g_utf8_make_valid(record->id, -1);
        g_autofree char *key = g_strconcat(folder_name(record->folder), "/", id, NULL);
        json_object_set_new(all, key, record_json(record, secret));
    }
    print_json(all);
    return true;
}

static int run_store(char **argv, GError **error)
{
    if (g_strcmp0(argv[1], "dump") != 0) {
        fail_with(error, "say what to do: firesteel store dump [ARGUMENT...]");
        return STATUS_USAGE;
    }
    g_auto(GStrv) environment = g_get_environ();
    g_autoptr(Settings) settings = settings_load(DAEMON_MASTER, argv + 1, environment, error);
    if (!settings)
        return STATUS_USAGE;
    log_nothing();
    return dump(settings, error) ? STATUS_OK : STATUS_FAILED;
}

const struct command command_store = {
    .name = "store",
    .summary = "Print the stored records (store dump)",
    .usage = {"dump [ARGUMENT...]"},
    .details = "It takes a master's arguments and environment, and prints as JSON what that\n"
               "master would find. What matches spark.redaction.regex is hidden. No master has\n"
               "to run, and no record is changed.",
    .example = "firesteel store dump --properties-file /etc/firesteel/firesteel.conf",
    .main = run_store,
};
