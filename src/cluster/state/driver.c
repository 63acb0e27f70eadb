#include "cluster/state/driver.h"

#include "cluster/persistence/validate.h"
#include "cluster/requests/secret_masking.h"

static int compare_age(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    const struct driver *left = a;
    const struct driver *right = b;
    return COMPARE(left->record->sequence, right->record->sequence);
}

static void enqueue(struct driver *driver)
{
    struct cluster *cluster = driver->cluster;
    driver->place = g_sequence_insert_sorted(cluster->queued_drivers, driver, compare_age, NULL);
    cluster->needs_scheduling = true;
}

struct driver *driver_new(struct cluster *cluster, Fs__DriverRecord *record)
{
    struct driver *driver = g_new(struct driver, 1);
    *driver = (struct driver){.cluster = cluster, .record = record};
    queue_append(&cluster->drivers, &driver->node, driver);
    g_hash_table_insert(cluster->drivers_by_id, record->id, driver);
    if (*record->token)
        g_hash_table_replace(cluster->drivers_by_token, record->token, driver);
    enqueue(driver);
    return driver;
}

void driver_free(struct driver *driver)
{
    struct cluster *cluster = driver->cluster;
    g_clear_pointer(&driver->place, g_sequence_remove);
    g_queue_unlink(&cluster->drivers, &driver->node);
    g_hash_table_remove(cluster->drivers_by_id, driver->record->id);
    index_remove(cluster->drivers_by_token, driver->record->token, driver);
    pb_free(driver->record);
    g_free(driver);
}

struct driver *driver_find(const struct cluster *cluster, const char *id)
{
    return g_hash_table_lookup(cluster->drivers_by_id, id);
}

struct need driver_need(const struct driver *driver)
{
    const Fs__DriverDescription *description = driver->record->description;
    bool spark = *description->command->main_class;
    return (struct need){description->cores,
                         description->memory_mb,
                         description->n_resources,
                         description->resources,
                         .spark = spark,
                         .dialect = spark ? description->spark_dialect : NULL,
                         .rerun = driver->placements > 0 ? driver->record->id : NULL};
}

static char *display_name(const Fs__DriverDescription *description)
{
    if (*description->name)
        return description->name;
    const Fs__Command *command = description->command;
    return *command->main_class ? command->main_class : command->arguments[0];
}

static Fs__DriverSummary *summarize(const struct driver *driver, Fs__DriverState state,
                                    const Fs__ProcessStatus *outcome, const char *waiting_reason)
{
    const Fs__DriverDescription *description = driver->record->description;
    const struct booking *booking = driver->booking;
    Fs__Allocation *asked =
        PB(Allocation, .cores = description->cores, .memory_mb = description->memory_mb);
    g_autofree char *name = text_abridge(display_name(description));
    return pb_copy(
        PB(DriverSummary, .id = driver->record->id, .name = name, .state = state,
           .outcome = (Fs__ProcessStatus *)outcome, .started_ms = driver->record->started_ms,
           .ended_ms = outcome ? driver->cluster->now.wall_ms : 0,
           .allocation = booking ? booking->process->allocation : asked,
           .supervise = description->supervise, .waiting_reason = (char *)waiting_reason,
           .worker_id = booking ? booking->worker->description->id : NULL,
           .worker_web_ui_url = booking ? booking->worker->description->web_ui_url : NULL,
           .worker_address = booking ? booking->worker->address : NULL));
}

Fs__DriverSummary *driver_summarize(const struct driver *driver, const char *waiting_reason)
{
    Fs__DriverState state = FS__DRIVER_STATE__DRIVER_SUBMITTED;
    if (driver->booking)
        state = FS__DRIVER_STATE__DRIVER_RUNNING;
    else if (driver->relaunching)
        state = FS__DRIVER_STATE__DRIVER_RELAUNCHING;
    return summarize(driver, state, NULL, waiting_reason);
}

static void touch_state(const struct driver *driver)
{
    mark_dirty(driver->cluster, FOLDER_DRIVER_STATES, driver->record->id);
}

void driver_occupy(struct driver *driver, struct booking *booking)
{
    g_clear_pointer(&driver->place, g_sequence_remove);
    driver->booking = booking;
    booking->driver = driver;
}

static void vacate(struct driver *driver)
{
    if (driver->booking)
        driver->booking->driver = NULL;
    driver->booking = NULL;
    driver->cluster->needs_scheduling = true; /* spark.deploy.maxDrivers may have held one back */
    touch_state(driver);
}

void launch_driver(struct driver *driver, struct worker *worker)
{
    Fs__ProcessId *id =
        PB(ProcessId, .driver = true, .owner = driver->record->id, .number = driver->placements++);
    struct need need = driver_need(driver);
    driver_occupy(driver, booking_make(worker, id, 0, &need));
    touch_state(driver);
    log_event(driver->cluster, EVENT_DRIVER_LAUNCHED, id->owner, "launching driver %s on worker %s",
              id->owner, worker->description->id);
    g_autoptr(Fs__DriverDescription) description = equip_driver(
        driver->record->description, driver->cluster->settings, peer_is_spark(&worker->peer));
    booking_order_launch(driver->booking, PB(LaunchDriver, .process = driver->booking->process,
                                             .description = description));
}

static void finish(struct driver *driver, Fs__DriverState state, const Fs__ProcessStatus *status)
{
    g_autoptr(Fs__ProcessStatus) outcome = status_abridge(status);
    log_event(driver->cluster, EVENT_DRIVER_ENDED, driver->record->id, "driver %s is %s: %s",
              driver->record->id, PB_STATE_NAME(driver_state, state), outcome->message);
    g_autoptr(Fs__DriverSummary) summary = summarize(driver, state, outcome, NULL);
    history_add_driver(driver->cluster, summary, driver->record->token);
    mark_dirty(driver->cluster, FOLDER_DRIVERS, driver->record->id);
    vacate(driver);
    driver_free(driver);
}

static void finish_unstarted(struct driver *driver)
{
    finish(driver, FS__DRIVER_STATE__DRIVER_KILLED,
           PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_KILLED,
              .message = "killed while it waited for a worker"));
}

static void requeue(struct driver *driver, const char *why)
{
    log_event(driver->cluster, EVENT_DRIVER_REQUEUED, driver->record->id,
              "driver %s is queued again: %s", driver->record->id, why);
    vacate(driver);
    enqueue(driver);
}

void driver_on_never_started(struct driver *driver)
{
    if (driver->kill_requested)
        finish_unstarted(driver);
    else
        requeue(driver, "its worker never started it");
}

void driver_on_vanished(struct driver *driver)
{
    finish(driver,
           driver->kill_requested ? FS__DRIVER_STATE__DRIVER_KILLED
                                  : FS__DRIVER_STATE__DRIVER_ERROR,
           PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_LOST,
              .message = "its worker does not run it, and cannot say how it ended"));
}

void driver_on_worker_lost(struct driver *driver, const Fs__ProcessStatus *status)
{
    if (driver->kill_requested) {
        finish(driver, FS__DRIVER_STATE__DRIVER_KILLED, status);
    } else if (driver->record->description->supervise) {
        driver->relaunching = true;
        requeue(driver, status->message);
    } else {
        finish(driver, FS__DRIVER_STATE__DRIVER_ERROR, status);
    }
}

void driver_on_end(struct driver *driver, const Fs__ProcessStatus *status)
{
    bool lost = status->state == FS__PROCESS_STATE__PROCESS_LOST;
    /* If not on request, then by a stock worker that is stopping. */
    bool killed =
        status->state == FS__PROCESS_STATE__PROCESS_KILLED && !process_has_succeeded(status);
    if (lost && !status->exit_code_known)
        driver_on_never_started(driver);
    else if (lost || killed)
        driver_on_worker_lost(driver, status);
    else if (process_has_succeeded(status))
        finish(driver, FS__DRIVER_STATE__DRIVER_FINISHED, status);
    else if (status->state == FS__PROCESS_STATE__PROCESS_EXITED)
        finish(driver, FS__DRIVER_STATE__DRIVER_FAILED, status);
    else
        finish(driver, FS__DRIVER_STATE__DRIVER_ERROR, status);
}

void driver_on_end_of_old_copy(struct cluster *cluster, const char *id,
                               const Fs__ProcessStatus *status)
{
    struct driver *driver = driver_find(cluster, id);
    if (driver && !driver->booking && status->state == FS__PROCESS_STATE__PROCESS_EXITED &&
        process_has_succeeded(status))
        finish(driver, FS__DRIVER_STATE__DRIVER_FINISHED, status);
}

/* The id that an earlier submission with @token got, or NULL. */
static const char *find_repeated(const struct cluster *cluster, const char *token)
{
    const struct driver *live = g_hash_table_lookup(cluster->drivers_by_token, token);
    if (live)
        return live->record->id;
    const Fs__DriverSummary *ended = history_driver(history_find_token(cluster, token));
    return ended ? ended->id : NULL;
}

static const char *admit(struct cluster *cluster, const Fs__RequestSubmitDriver *submission)
{
    uint64_t sequence = cluster->next_driver;
    g_autofree char *id =
        cluster_new_id(cluster, cluster->settings->driver_id_pattern, &cluster->next_driver);
    Fs__DriverRecord *record = copy_without_secret(
        RECORD(DriverRecord, .id = id, .sequence = sequence, .token = submission->token,
               .started_ms = cluster->now.wall_ms, .description = submission->description),
        cluster->settings->secret);
    mark_new(cluster, FOLDER_DRIVERS, id, record);
    log_event(cluster, EVENT_DRIVER_SUBMITTED, id, "driver %s submitted", id);
    return driver_new(cluster, record)->record->id;
}

void driver_on_submit(const struct request *request, const Fs__RequestSubmitDriver *submission)
{
    g_autoptr(GError) error = NULL;
    struct cluster *cluster = request->cluster;
    const char *id = find_repeated(cluster, submission->token);
    if (!validate_driver(submission, &error) ||
        (!id &&
         !validate_queue("drivers", &cluster->drivers, cluster->settings->max_active, &error))) {
        g_warning("refused a driver: %s", error->message);
        reply_at_once(request, PB(SubmitDriverResponse, .message = error->message));
        return;
    }
    if (!id)
        id = admit(cluster, submission);
    g_autofree char *message = g_strconcat("Driver successfully submitted as ", id, NULL);
    reply_after_commit(request, PB(SubmitDriverResponse, .success = true, .driver_id = (char *)id,
                                   .message = message));
}

static void request_kill(struct driver *driver)
{
    if (!driver->booking) {
        finish_unstarted(driver);
        return;
    }
    driver->kill_requested = true;
    touch_state(driver);
    worker_order_kill(driver->booking->worker, driver->booking->process->id);
}

void driver_on_kill(const struct request *request, const Fs__RequestKillDriver *message)
{
    char *id = message->driver_id;
    struct driver *driver = driver_find(request->cluster, id);
    g_autofree char *text =
        g_strdup_printf(driver ? "Kill request for %s submitted"
                               : "Driver %s has already finished or does not exist",
                        id);
    reply_after_commit(request, PB(KillDriverResponse, .success = driver != NULL, .driver_id = id,
                                   .message = text));
    if (driver)
        request_kill(driver);
}

void driver_on_kill_all(const struct request *request)
{
    FOR_EACH (struct driver, driver, &request->cluster->drivers)
        request_kill(driver);
    reply_after_commit(request, PB(Answer, .success = true));
}

void driver_on_status(const struct request *request, const Fs__RequestDriverStatus *message)
{
    const struct driver *driver = driver_find(request->cluster, message->driver_id);
    g_autoptr(Fs__DriverSummary) live = driver ? driver_summarize(driver, NULL) : NULL;
    const Fs__DriverSummary *summary =
        live ? live : history_driver(history_find(request->cluster, message->driver_id));
    reply_after_commit(request, PB(DriverStatusResponse, .found = summary != NULL,
                                   .driver = (Fs__DriverSummary *)summary));
}
