#include "takeover/import.h"

#include "base/address.h"
#include "base/collections.h"
#include "base/log.h"
#include "cluster/requests/secret_masking.h"
#include "cluster/state/abridge.h"
#include "takeover/spark_records.h"
#include "takeover/worker_page.h"

static void driver_free(void *data)
{
    struct imported_driver *driver = data;
    pb_free(driver->record);
    g_free(driver);
}

struct import *import_new(const struct settings *settings)
{
    struct import *import = g_new(struct import, 1);
    *import = (struct import){
        .settings = settings,
        .apps = g_ptr_array_new_with_free_func(pb_free),
        .drivers = g_ptr_array_new_with_free_func(driver_free),
        .drivers_by_id = g_hash_table_new(g_str_hash, g_str_equal),
        .workers = g_ptr_array_new_with_free_func(pb_free),
        .unreadable = records_new(),
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
    return import;
}

void import_free(struct import *import)
{
    g_ptr_array_unref(import->warnings);
    g_ptr_array_unref(import->unreadable);
    g_ptr_array_unref(import->workers);
    g_hash_table_unref(import->drivers_by_id);
    g_ptr_array_unref(import->drivers);
    g_ptr_array_unref(import->apps);
    g_free(import);
}

/* ---- Reading ---- */

G_GNUC_PRINTF(2, 3) static void warn(struct import *import, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(import->warnings, text_escape(line));
}

static GBytes *unreadable_value(void)
{
    static const char text[] = "not taken over from Spark";
    return g_bytes_new_static(text, strlen(text));
}

static void add_unreadable(struct import *import, enum folder folder, const char *name,
                           const char *id, const char *why)
{
    warn(import,
         "cannot read Spark's record %s, so it is not taken over, and its processes are "
         "left running: %s",
         name, why);
    import->has_unreadable_worker |= folder == FOLDER_WORKERS;
    if (*id && strspn(id, ".") < strlen(id)) /* or else it cannot name a znode */
        records_add(import->unreadable, folder, id, unreadable_value());
}

void import_add_record(struct import *import, const char *name, GBytes *value)
{
    enum folder folder;
    const char *id = spark_record_id(name, &folder);
    if (!id)
        return;
    g_autoptr(GError) error = NULL;
    void *record =
        value ? spark_record_read(folder, id, value, &import->settings->keyring, &error) : NULL;
    if (!record) {
        add_unreadable(import, folder, name, id,
                       value ? error->message : "ZooKeeper does not allow it");
    } else if (folder == FOLDER_DRIVERS) {
        struct imported_driver *driver = g_new(struct imported_driver, 1);
        *driver = (struct imported_driver){record, NULL, FS__DRIVER_STATE__DRIVER_SUBMITTED};
        if (import->settings->rpc_ssl_enabled)
            mask_tls_passwords(driver->record->description->command);
        g_ptr_array_add(import->drivers, driver);
        g_hash_table_insert(import->drivers_by_id, driver->record->id, driver);
    } else {
        g_ptr_array_add(folder == FOLDER_APPS ? import->apps : import->workers, record);
    }
}

struct page {
    struct import *import;
    const Fs__WorkerDescription *worker;
};

static void on_driver_listed(void *context, const char *id, Fs__DriverState state)
{
    const struct page *page = context;
    struct imported_driver *driver = g_hash_table_lookup(page->import->drivers_by_id, id);
    if (driver && driver->state != FS__DRIVER_STATE__DRIVER_RUNNING) {
        driver->worker = page->worker;
        driver->state = state;
    }
}

void import_add_page(struct import *import, const Fs__WorkerDescription *worker, const char *page,
                     size_t size, const char *problem)
{
    g_autoptr(GError) error = NULL;
    if (!problem && worker_page_read(worker->id, page, size, on_driver_listed,
                                     &(struct page){import, worker}, &error))
        return;
    import->has_unreadable_page = true;
    warn(import,
         "cannot read the page of %s at %s, so a driver that ends there while no master "
         "leads would run again: %s",
         worker->id, worker->web_ui_url, problem ? problem : error->message);
}

/* ---- Ordering ---- */

static int compare_arrivals(int64_t left_ms, const char *left_id, int64_t right_ms,
                            const char *right_id)
{
    return left_ms != right_ms ? COMPARE(left_ms, right_ms) : strcmp(left_id, right_id);
}

static int compare_apps(const void *a, const void *b)
{
    const Fs__AppRecord *left = *(Fs__AppRecord *const *)a;
    const Fs__AppRecord *right = *(Fs__AppRecord *const *)b;
    return compare_arrivals(left->started_ms, left->id, right->started_ms, right->id);
}

static int compare_drivers(const void *a, const void *b)
{
    const Fs__DriverRecord *left = (*(struct imported_driver *const *)a)->record;
    const Fs__DriverRecord *right = (*(struct imported_driver *const *)b)->record;
    return compare_arrivals(left->started_ms, left->id, right->started_ms, right->id);
}

static int compare_workers(const void *a, const void *b)
{
    return strcmp((*(Fs__WorkerRecord *const *)a)->description->id,
                  (*(Fs__WorkerRecord *const *)b)->description->id);
}

void import_finish(struct import *import)
{
    g_ptr_array_sort(import->apps, compare_apps);
    g_ptr_array_sort(import->drivers, compare_drivers);
    g_ptr_array_sort(import->workers, compare_workers);
    uint64_t sequence = 0;
    FOR_EACH_VALUE (Fs__AppRecord, app, import->apps)
        app->sequence = sequence++;
    sequence = 0;
    FOR_EACH_VALUE (struct imported_driver, driver, import->drivers)
        driver->record->sequence = sequence++;
}

/* ---- Our records ---- */

bool import_leaves_alone(const struct import *import, const struct imported_driver *driver)
{
    return !driver->worker && import->has_unreadable_worker;
}

/* The number that follows the one at the end of @id, or 0 if that is not a counter's. */
static uint64_t number_after(const char *id)
{
    const char *digits = id + strlen(id);
    while (digits > id && g_ascii_isdigit(digits[-1]))
        digits--;
    guint64 number;
    return g_ascii_string_to_unsigned(digits, 10, 0, INT32_MAX, &number, NULL) ? number + 1 : 0;
}

static void add_app(GPtrArray *records, const Fs__AppRecord *app)
{
    /* Under dynamic allocation the target starts at 0. Spark does not store later ones, and the
     * driver sends its target only when that changes. With one executor it makes progress, and it
     * sends the target again when it gives up one that is idle. */
    Fs__Profile profile = *app->description->default_profile;
    profile.target = MAX(profile.target, 1);
    records_add(records, FOLDER_APPS, app->id, pb_pack(app));
    records_add(records, FOLDER_APP_STATES, app->id,
                pb_pack(RECORD(AppStateRecord, .next_executor_id = FIRST_EXECUTOR_ID_AFTER_IMPORT,
                               .n_profiles = 1, .profiles = (Fs__Profile *[]){&profile})));
}

static Fs__ProcessState process_state_of(Fs__DriverState ended)
{
    if (ended == FS__DRIVER_STATE__DRIVER_KILLED)
        return FS__PROCESS_STATE__PROCESS_KILLED;
    return ended == FS__DRIVER_STATE__DRIVER_ERROR ? FS__PROCESS_STATE__PROCESS_FAILED
                                                   : FS__PROCESS_STATE__PROCESS_EXITED;
}

static GBytes *pack_ended(const struct imported_driver *driver, Fs__Allocation *allocation,
                          int64_t wall_ms)
{
    const Fs__DriverRecord *record = driver->record;
    const Fs__WorkerDescription *worker = driver->worker;
    g_autofree char *name = text_abridge(record->description->name);
    g_autofree char *address = address_format(worker->endpoint->host, worker->endpoint->port);
    Fs__ProcessStatus *outcome =
        PB(ProcessStatus, .state = process_state_of(driver->state),
           .exit_code_known = driver->state == FS__DRIVER_STATE__DRIVER_FINISHED,
           .message = "it ended while no master led");
    return pb_pack(
        RECORD(HistoryRecord, .sequence = record->sequence,
               .summary_case = FS__HISTORY_RECORD__SUMMARY_DRIVER,
               .driver = PB(DriverSummary, .id = record->id, .name = name, .state = driver->state,
                            .outcome = outcome, .started_ms = record->started_ms,
                            .ended_ms = wall_ms, .allocation = allocation, .worker_id = worker->id,
                            .worker_address = address, .worker_web_ui_url = worker->web_ui_url,
                            .supervise = record->description->supervise)));
}

/* If a page could not be read, a driver that no page lists may have been launched all the same. Its
 * state then counts one placement, but names no worker. */
static void add_driver(const struct import *import, GPtrArray *records,
                       const struct imported_driver *driver, int64_t wall_ms)
{
    const Fs__DriverRecord *record = driver->record;
    Fs__Allocation *allocation = PB(Allocation, .cores = record->description->cores,
                                    .memory_mb = record->description->memory_mb);
    if (driver->worker && driver->state != FS__DRIVER_STATE__DRIVER_RUNNING) {
        records_add(records, FOLDER_HISTORY, record->id, pack_ended(driver, allocation, wall_ms));
        return;
    }
    records_add(records, FOLDER_DRIVERS, record->id, pb_pack(record));
    if (driver->worker)
        records_add(records, FOLDER_DRIVER_STATES, record->id,
                    pb_pack(RECORD(DriverStateRecord, .placements = 1,
                                   .worker_id = driver->worker->id, .allocation = allocation)));
    else if (import->has_unreadable_page)
        records_add(records, FOLDER_DRIVER_STATES, record->id,
                    pb_pack(RECORD(DriverStateRecord, .placements = 1)));
}

GPtrArray *import_to_records(const struct import *import, int64_t wall_ms)
{
    GPtrArray *records = records_new();
    Fs__IdsRecord *ids =
        RECORD(IdsRecord, .next_app = import->apps->len, .next_driver = import->drivers->len);
    FOR_EACH_VALUE (struct record, record, import->unreadable)
        records_add(records, record->folder, record->id, g_bytes_ref(record->value));
    FOR_EACH_VALUE (Fs__WorkerRecord, worker, import->workers)
        records_add(records, FOLDER_WORKERS, worker->description->id, pb_pack(worker));
    FOR_EACH_VALUE (Fs__AppRecord, app, import->apps) {
        add_app(records, app);
        ids->next_app = MAX(ids->next_app, number_after(app->id));
    }
    FOR_EACH_VALUE (struct imported_driver, driver, import->drivers) {
        if (import_leaves_alone(import, driver))
            records_add(records, FOLDER_DRIVERS, driver->record->id, unreadable_value());
        else
            add_driver(import, records, driver, wall_ms);
        ids->next_driver = MAX(ids->next_driver, number_after(driver->record->id));
    }
    records_add(records, FOLDER_IDS, IDS_RECORD_ID, pb_pack(ids));
    return records;
}
