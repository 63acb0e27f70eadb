#include "base/collections.h"
#include "cluster/persistence/record_checks.h"
#include "takeover/import.h"
#include "tests/unit/takeover/samples.h"

static const struct {
    const char *version;
    const char *scala;
} sparks[] = {{"3.5.5", "2.12"}, {"4.1.2", "2.13"}};

static const struct settings no_secret;

static void add_whole(void *import, const char *name, GBytes *value)
{
    import_add_record(import, name, value);
}

static void add_cut_short(void *import, const char *name, GBytes *value)
{
    g_autoptr(GBytes) half = g_bytes_new_from_bytes(value, 0, g_bytes_get_size(value) / 2);
    import_add_record(import, name, half);
}

static struct import *read_records(const char *version)
{
    struct import *import = import_new(&no_secret);
    for_each_sample(version, "", add_whole, import);
    import_finish(import);
    return import;
}

static const Fs__WorkerDescription *worker_at(const struct import *import, unsigned index)
{
    return ((Fs__WorkerRecord *)import->workers->pdata[index])->description;
}

static const char *driver_id(const struct import *import, unsigned index)
{
    return ((struct imported_driver *)import->drivers->pdata[index])->record->id;
}

/* Gives the page of the first worker, less its last @cut bytes, as that of the worker @index. */
static void add_page(struct import *import, const char *version, unsigned index, size_t cut)
{
    g_autofree char *path = g_strdup_printf(SAMPLES "/master_status/worker-%s.html", version);
    g_autoptr(GBytes) page = read_sample(path);
    import_add_page(import, worker_at(import, index), g_bytes_get_data(page, NULL),
                    g_bytes_get_size(page) - cut, NULL);
}

static const struct record *find(const GPtrArray *records, enum folder folder, const char *id)
{
    FOR_EACH_VALUE (struct record, record, records) {
        if (record->folder == folder && g_str_equal(record->id, id))
            return record;
    }
    return NULL;
}

/* As a leader would load it. */
static void *load(const GPtrArray *records, enum folder folder, const char *id)
{
    const struct record *record = find(records, folder, id);
    assert_non_null(record);
    return record_read(record, NULL);
}

TEST(workers_and_apps_can_be_called_in_their_own_dialect)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sparks); i++) {
        g_autoptr(Import) import = read_records(sparks[i].version);
        assert_int_equal(import->warnings->len, 0);
        assert_int_equal(import->workers->len, 2);
        const Fs__WorkerDescription *worker = worker_at(import, 0);
        assert_int_equal(worker->capacity->cores, 4);
        assert_int_equal(worker->capacity->memory_mb, 4096);
        assert_string_equal(allocation_find(worker->capacity, "gpu")->addresses[1], "1");
        assert_string_equal(worker->endpoint->host, "127.0.0.1");

        const Fs__AppRecord *app = import->apps->pdata[0];
        assert_string_equal(app->description->name, "Steered");
        assert_true(g_str_has_prefix(app->driver->spark_dialect, sparks[i].scala));
        assert_string_equal(app->driver->spark_dialect, worker->endpoint->spark_dialect);
        assert_string_equal(app->driver->spark_dialect,
                            worker_at(import, 1)->endpoint->spark_dialect);
    }
}

TEST(an_app_gets_executors_with_ids_that_spark_has_not_used)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sparks); i++) {
        g_autoptr(Import) import = read_records(sparks[i].version);
        g_autoptr(GPtrArray) records = import_to_records(import, 0);
        const Fs__AppRecord *app = import->apps->pdata[0];
        g_autoptr(Fs__AppStateRecord) stored = load(records, FOLDER_APP_STATES, app->id);
        assert_int_equal(app->description->default_profile->target, 0);
        assert_int_equal(stored->profiles[0]->target, 1);
        assert_int_equal(stored->next_executor_id, 1000000);
    }
}

TEST(the_page_tells_a_running_driver_from_an_ended_and_a_queued_one)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sparks); i++) {
        g_autoptr(Import) import = read_records(sparks[i].version);
        add_page(import, sparks[i].version, 0, 0);
        assert_int_equal(import->warnings->len, 0);
        g_autoptr(GPtrArray) records = import_to_records(import, 0);

        g_autoptr(Fs__DriverRecord) running = load(records, FOLDER_DRIVERS, driver_id(import, 0));
        g_autoptr(Fs__DriverStateRecord) place = load(records, FOLDER_DRIVER_STATES, running->id);
        assert_true(running->description->supervise);
        assert_string_equal(running->description->resources[0]->name, "gpu");
        assert_string_equal(place->worker_id, worker_at(import, 0)->id);

        g_autoptr(Fs__HistoryRecord) ended = load(records, FOLDER_HISTORY, driver_id(import, 1));
        assert_int_equal(ended->driver->state, FS__DRIVER_STATE__DRIVER_FINISHED);
        assert_null(find(records, FOLDER_DRIVERS, ended->driver->id));

        g_autoptr(Fs__DriverRecord) queued = load(records, FOLDER_DRIVERS, driver_id(import, 2));
        assert_int_equal(queued->description->cores, 8);
        assert_int_equal(queued->sequence, 2);
        assert_true(g_str_has_suffix(queued->id, "-0002"));
        assert_null(find(records, FOLDER_DRIVER_STATES, queued->id));
    }
}

TEST(a_page_that_is_cut_short_or_another_workers_is_not_believed)
{
    g_autoptr(Import) import = read_records("4.1.2");
    add_page(import, "4.1.2", 0, 100);
    add_page(import, "4.1.2", 1, 0);
    assert_int_equal(import->warnings->len, 2);
    assert_contains(import->warnings->pdata[1], worker_at(import, 1)->id);
    FOR_EACH_VALUE (struct imported_driver, driver, import->drivers)
        assert_null(driver->worker);
}

TEST(with_a_page_missing_every_unlisted_driver_may_have_been_launched)
{
    g_autoptr(Import) import = read_records("4.1.2");
    import_add_page(import, worker_at(import, 0), NULL, 0, "it does not answer");
    g_autoptr(GPtrArray) records = import_to_records(import, 0);
    g_autoptr(Fs__DriverStateRecord) stored =
        load(records, FOLDER_DRIVER_STATES, driver_id(import, 2));
    assert_int_equal(stored->placements, 1);
    assert_string_equal(stored->worker_id, "");
}

/* The password overwrites the start of a longer option, so that no size changes. */
static void add_with_password(void *import, const char *name, GBytes *value)
{
    static const char old[] = "-Dspark.master=spark://";
    static const char option[] = "-Dspark.ssl.rpc.keyPassword=s3cret";
    size_t size = g_bytes_get_size(value);
    char *bytes = g_memdup2(g_bytes_get_data(value, NULL), size);
    char *at = memmem(bytes, size, old, strlen(old));
    assert_non_null(at);
    memcpy(at, option, sizeof option - 1);
    g_autoptr(GBytes) changed = g_bytes_new_take(bytes, size);
    import_add_record(import, name, changed);
}

TEST(a_drivers_tls_passwords_are_not_stored)
{
    const struct settings with_tls = {.rpc_ssl_enabled = true};
    g_autoptr(Import) import = import_new(&with_tls);
    for_each_sample("4.1.2", "driver_", add_with_password, import);
    assert_int_equal(import->drivers->len, 3);
    g_autoptr(GPtrArray) records = import_to_records(import, 0);
    FOR_EACH_VALUE (struct record, record, records) {
        size_t size;
        const void *bytes = g_bytes_get_data(record->value, &size);
        assert_null(memmem(bytes, size, "s3cret", strlen("s3cret")));
    }
}

TEST(the_counters_go_on_past_every_id)
{
    g_autoptr(Import) import = read_records("3.5.5");
    g_hash_table_remove_all(import->drivers_by_id);
    g_ptr_array_remove_range(import->drivers, 0, 2);
    g_autoptr(GPtrArray) records = import_to_records(import, 0);
    g_autoptr(Fs__IdsRecord) ids = record_read(records->pdata[records->len - 1], NULL);
    assert_int_equal(ids->next_app, 1);
    assert_int_equal(ids->next_driver, 3);
}

TEST(an_unreadable_record_is_reported_and_stays_unreadable)
{
    g_autoptr(Import) import = import_new(&no_secret);
    for_each_sample("4.1.2", "app_", add_cut_short, import);
    import_add_record(import, "driver_denied", NULL);
    import_add_record(import, "driver_..", NULL);
    import_add_record(import, "something-else", NULL);
    assert_int_equal(import->warnings->len, 3);
    assert_contains(import->warnings->pdata[0], "cannot read Spark's record app_app-");

    g_autoptr(GPtrArray) records = import_to_records(import, 0);
    assert_int_equal(records->len, 3);
    assert_int_equal(((struct record *)records->pdata[0])->folder, FOLDER_APPS);
    assert_null(record_read(records->pdata[0], NULL));
    assert_null(load(records, FOLDER_DRIVERS, "denied"));
}

TEST(a_driver_that_may_run_on_an_unreadable_worker_is_left_alone)
{
    g_autoptr(Import) import = read_records("4.1.2");
    import_add_record(import, "worker_unreadable", NULL);
    add_page(import, "4.1.2", 0, 0);
    g_autoptr(GPtrArray) records = import_to_records(import, 0);
    g_autoptr(Fs__DriverRecord) running = load(records, FOLDER_DRIVERS, driver_id(import, 0));
    assert_non_null(running);
    assert_null(load(records, FOLDER_DRIVERS, driver_id(import, 2)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_and_apps_can_be_called_in_their_own_dialect),
        cmocka_unit_test(an_app_gets_executors_with_ids_that_spark_has_not_used),
        cmocka_unit_test(the_page_tells_a_running_driver_from_an_ended_and_a_queued_one),
        cmocka_unit_test(a_page_that_is_cut_short_or_another_workers_is_not_believed),
        cmocka_unit_test(with_a_page_missing_every_unlisted_driver_may_have_been_launched),
        cmocka_unit_test(a_drivers_tls_passwords_are_not_stored),
        cmocka_unit_test(the_counters_go_on_past_every_id),
        cmocka_unit_test(an_unreadable_record_is_reported_and_stays_unreadable),
        cmocka_unit_test(a_driver_that_may_run_on_an_unreadable_worker_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
