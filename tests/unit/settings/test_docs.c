#include "settings/listing.h"
#include "settings/table.h"
#include "tests/unit/unit.h"

static void append_name(GString *line, const char *name)
{
    if (name)
        g_string_append_printf(line, "%s`%s`", line->len > strlen("| ") ? ", " : "", name);
}

static char *documented_row(const struct setting *row)
{
    static const char *const daemons[] = {
        [DAEMON_MASTER] = "master", [DAEMON_WORKER] = "worker", [BOTH_DAEMONS] = "both"};
    static const char *const reloads[] = {
        [RELOAD_NEVER] = "no", [RELOAD_ALWAYS] = "yes", [RELOAD_IF_SET] = "if set"};
    const char letter[] = {'-', row->letter, '\0'};
    GString *line = g_string_new("| ");
    append_name(line, row->operand);
    append_name(line, row->letter ? letter : NULL);
    append_name(line, row->flag);
    append_name(line, row->old_flag);
    for (const char *const *variable = row->variables; *variable; variable++)
        append_name(line, *variable);
    append_name(line, row->key);
    append_name(line, row->old_key);

    g_autoptr(GString) preset = g_string_new(row->preset ? row->preset : "none");
    g_string_replace(preset, "|", "\\|", 0);
    const char *quote = row->preset && !row->derive ? "`" : "";
    g_string_append_printf(line, " | %s | %s | %s%s%s | %s", daemons[row->daemons],
                           reloads[row->reload], quote, preset->str, quote, row->help);
    for (const char *const *choice = row->choices; choice && *choice; choice++)
        g_string_append_printf(line, "%s`%s`", choice == row->choices ? ": " : ", ", *choice);
    g_string_append(line, " |");
    return g_string_free(line, FALSE);
}

TEST(the_page_lists_exactly_the_table)
{
    g_autofree char *page = NULL;
    assert_true(g_file_get_contents(SETTINGS_PAGE, &page, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(page, "\n", -1);

    size_t missing = 0;
    for (size_t i = 0; i < settings_table_length; i++) {
        g_autofree char *line = documented_row(&settings_table[i]);
        if (!g_strv_contains((const char *const *)lines, line)) {
            print_error("docs/settings.md lacks: %s\n", line);
            missing++;
        }
    }
    assert_int_equal(missing, 0);

    size_t listed = 0;
    for (char **line = lines; *line; line++)
        listed += g_regex_match_simple("\\| (master|worker|both) \\|", *line, 0, 0);
    assert_int_equal(listed, settings_table_length);
}

TEST(help_shows_only_the_daemons_own_settings)
{
    g_autofree char *master = settings_help(DAEMON_MASTER);
    assert_contains(master, "Usage: firesteel master [OPTION...]\n");
    assert_contains(master, "  -p, --port PORT, SPARK_MASTER_PORT\n");
    assert_contains(master,
                    "      One of: NONE, ZOOKEEPER, FILESYSTEM, ROCKSDB\n      Default: NONE\n");
    assert_null(strstr(master, "--cores"));

    g_autofree char *worker = settings_help(DAEMON_WORKER);
    assert_contains(worker, "  -c, --cores N, SPARK_WORKER_CORES\n");
    assert_contains(worker, "Example:\n  firesteel worker ");
    assert_null(strstr(worker, "spark.deploy"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_page_lists_exactly_the_table),
        cmocka_unit_test(help_shows_only_the_daemons_own_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
