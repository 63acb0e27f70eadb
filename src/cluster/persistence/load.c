#include "cluster/persistence/load.h"

#include "cluster/persistence/record_checks.h"
#include "cluster/state/driver.h"
#include "cluster/state/executor.h"

struct load {
    struct cluster *cluster;
    GPtrArray *records;
    unsigned shelved;                  /* how many of those have been read */
    GHashTable *shelves[FOLDER_COUNT]; /* the messages in them, by id */
    bool is_sorted;
    GQueue sorted; /* messages that have left the shelves, in the order in which they are needed */
};

/* ---- Reading ---- */

/* An app or a driver is no use with half of its records, so the two are set aside together. */
static void set_aside(struct cluster *cluster, const struct record *record)
{
    enum folder folder = record->folder;
    mark_unreadable(cluster, folder, record->id);
    if (folder == FOLDER_APPS || folder == FOLDER_APP_STATES) {
        mark_unreadable(cluster, FOLDER_APPS, record->id);
        mark_unreadable(cluster, FOLDER_APP_STATES, record->id);
    } else if (folder == FOLDER_DRIVERS || folder == FOLDER_DRIVER_STATES) {
        mark_unreadable(cluster, FOLDER_DRIVERS, record->id);
        mark_unreadable(cluster, FOLDER_DRIVER_STATES, record->id);
    }
}

static void shelve(struct cluster *cluster, GHashTable **shelves, const struct record *record)
{
    g_autoptr(GError) error = NULL;
    void *opened = record_read(record, &error);
    if (opened) {
        g_hash_table_insert(shelves[record->folder], record->id, opened);
        return;
    }
    g_warning("cannot read the record %s/%s, which stays as it is: %s", folder_name(record->folder),
              record->id, error->message);
    cluster->commit.unreadable_records++;
    set_aside(cluster, record);
}

/* ---- Sorting ---- */

static int compare_history(const void *a, const void *b)
{
    return COMPARE(((const Fs__HistoryRecord *)a)->sequence,
                   ((const Fs__HistoryRecord *)b)->sequence);
}

static int compare_apps(const void *a, const void *b)
{
    return COMPARE(((const Fs__AppRecord *)a)->sequence, ((const Fs__AppRecord *)b)->sequence);
}

static int compare_drivers(const void *a, const void *b)
{
    return COMPARE(((const Fs__DriverRecord *)a)->sequence,
                   ((const Fs__DriverRecord *)b)->sequence);
}

static int compare_workers(const void *a, const void *b)
{
    return strcmp(((const Fs__WorkerRecord *)a)->description->id,
                  ((const Fs__WorkerRecord *)b)->description->id);
}

static void take_sorted(struct load *self, enum folder folder, GCompareFunc compare)
{
    g_autoptr(GList) records = g_list_sort(g_hash_table_get_values(self->shelves[folder]), compare);
    g_hash_table_steal_all(self->shelves[folder]);
    for (GList *at = records; at; at = at->next)
        g_queue_push_tail(&self->sorted, at->data);
}

/* Drops those records of @folder that the history overrules, that were set aside, or whose
 * description is gone. The first and the last are what a commit that was cut short leaves. */
static void weed(struct cluster *cluster, GHashTable **shelves, enum folder folder,
                 enum folder descriptions)
{
    GHashTableIter records;
    void *id;
    g_hash_table_iter_init(&records, shelves[folder]);
    while (g_hash_table_iter_next(&records, &id, NULL)) {
        if (g_hash_table_contains(shelves[FOLDER_HISTORY], id) ||
            record_is_unreadable(cluster, folder, id) ||
            !g_hash_table_contains(shelves[descriptions], id)) {
            mark_dirty(cluster, folder, id);
            g_hash_table_iter_remove(&records);
        }
    }
}

static void sort(struct load *self)
{
    GHashTable **shelves = self->shelves;
    weed(self->cluster, shelves, FOLDER_APPS, FOLDER_APPS);
    weed(self->cluster, shelves, FOLDER_APP_STATES, FOLDER_APPS);
    weed(self->cluster, shelves, FOLDER_DRIVERS, FOLDER_DRIVERS);
    weed(self->cluster, shelves, FOLDER_DRIVER_STATES, FOLDER_DRIVERS);

    /* Each may refer to those of the folders before its own. */
    take_sorted(self, FOLDER_IDS, NULL);
    take_sorted(self, FOLDER_HISTORY, compare_history);
    take_sorted(self, FOLDER_APPS, compare_apps);
    take_sorted(self, FOLDER_WORKERS, compare_workers);
    take_sorted(self, FOLDER_DRIVERS, compare_drivers);
    self->is_sorted = true;
}

/* ---- Restoring ---- */

static void restore_app(struct cluster *cluster, Fs__AppRecord *record,
                        const Fs__AppStateRecord *state)
{
    struct app *app = app_new(cluster, record);
    cluster->next_app = MAX(cluster->next_app, record->sequence + 1);
    app->hidden_executor_ids =
        g_hash_table_size(cluster->commit.unreadable[FOLDER_WORKERS]) * MAX_BOOKINGS_PER_WORKER;
    peer_await(&app->peer);
    if (!state)
        return;
    app->next_executor_id = state->next_executor_id;
    app->completed_executors = state->completed_executors;
    app->failures = state->failures;
    for (size_t i = 0; i < state->n_profiles; i++)
        app_set_target(app, state->profiles[i]);
    for (size_t i = 0; i < state->n_unheard; i++)
        g_ptr_array_add(app->unheard, pb_copy(state->unheard[i]));
}

static struct worker *restore_worker(struct cluster *cluster, const Fs__WorkerRecord *record)
{
    struct worker *worker = worker_new(cluster, record->description);
    worker->decommissioned = record->decommissioned;
    worker->drained = record->drained;
    peer_await(&worker->peer);
    for (size_t i = 0; i < record->n_executors; i++) {
        struct booking *booking = booking_restore(worker, record->executors[i]);
        executor_restore(booking);
        if (!booking->app)
            mark_dirty(cluster, FOLDER_WORKERS, record->description->id);
    }
    return worker;
}

static void restore_driver(struct cluster *cluster, Fs__DriverRecord *record,
                           const Fs__DriverStateRecord *state)
{
    struct driver *driver = driver_new(cluster, record);
    cluster->next_driver = MAX(cluster->next_driver, record->sequence + 1);
    if (!state)
        return;
    driver->placements = state->placements;
    driver->kill_requested = state->kill_requested;
    driver->relaunching = state->relaunching;
    if (!*state->worker_id)
        return;

    struct worker *worker = worker_find(cluster, state->worker_id);
    if (!worker) {
        /* Its record is unreadable. It will describe itself, or time out. */
        Fs__WorkerDescription *unknown = PB(WorkerDescription, .id = state->worker_id);
        worker = restore_worker(cluster, PB(WorkerRecord, .description = unknown));
    }
    Fs__ProcessId *id =
        PB(ProcessId, .driver = true, .owner = record->id, .number = state->placements - 1);
    driver_occupy(driver,
                  booking_restore(worker, PB(Process, .id = id, .allocation = state->allocation)));
}

/* Takes over @message. */
static void restore(struct load *self, void *message)
{
    struct cluster *cluster = self->cluster;
    const ProtobufCMessageDescriptor *type = ((ProtobufCMessage *)message)->descriptor;
    if (type == PB_DESCRIPTOR_IdsRecord) {
        g_autoptr(Fs__IdsRecord) ids = message;
        cluster->next_app = ids->next_app;
        cluster->next_driver = ids->next_driver;
    } else if (type == PB_DESCRIPTOR_HistoryRecord) {
        history_restore(cluster, message);
    } else if (type == PB_DESCRIPTOR_AppRecord) {
        Fs__AppRecord *app = message;
        restore_app(cluster, app, g_hash_table_lookup(self->shelves[FOLDER_APP_STATES], app->id));
    } else if (type == PB_DESCRIPTOR_WorkerRecord) {
        g_autoptr(Fs__WorkerRecord) worker = message;
        restore_worker(cluster, worker);
    } else {
        Fs__DriverRecord *driver = message;
        restore_driver(cluster, driver,
                       g_hash_table_lookup(self->shelves[FOLDER_DRIVER_STATES], driver->id));
    }
}

struct load *load_new(struct cluster *cluster, GPtrArray *records)
{
    struct load *self = g_new(struct load, 1);
    *self = (struct load){.cluster = cluster, .records = g_ptr_array_ref(records)};
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++)
        self->shelves[folder] = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, pb_free);
    return self;
}

void load_free(struct load *self)
{
    g_queue_clear_full(&self->sorted, pb_free);
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++)
        g_hash_table_unref(self->shelves[folder]);
    g_ptr_array_unref(self->records);
    g_free(self);
}

bool load_advance(struct load *self, unsigned stride)
{
    for (; stride > 0; stride--) {
        if (self->shelved < self->records->len)
            shelve(self->cluster, self->shelves, self->records->pdata[self->shelved++]);
        else if (!self->is_sorted)
            sort(self);
        else if (self->sorted.length > 0)
            restore(self, g_queue_pop_head(&self->sorted));
        else
            return true;
    }
    return false;
}
