#include "cluster/state/app.h"

#include "cluster/persistence/validate.h"
#include "cluster/state/executor.h"

enum {
    MAX_SUMMARY_SIZE = MAX_RECORD_SIZE - 1000 /* the rest of a HistoryRecord is far less */
};

static void on_link_lost(struct peer *peer);
static void on_gone(struct peer *peer, const char *why);
static const struct peer_class app_class = {on_link_lost, on_gone};

static guint hash_address(const void *record)
{
    const Fs__Endpoint *driver = ((const Fs__AppRecord *)record)->driver;
    return g_str_hash(driver->host) * 31 + driver->port;
}

static gboolean is_same_driver(const void *a, const void *b)
{
    if (a == b)
        return TRUE;
    const Fs__AppRecord *left = a;
    const Fs__AppRecord *right = b;
    /* Spark's own form holds values that it caches as it goes. */
    Fs__ApplicationDescription description = *left->description;
    description.spark_description = right->description->spark_description;
    return left->driver->port == right->driver->port &&
           g_str_equal(left->driver->host, right->driver->host) &&
           pb_equal(&description, right->description);
}

GHashTable *spark_app_index_new(void)
{
    return g_hash_table_new(hash_address, is_same_driver);
}

struct app *app_new(struct cluster *cluster, Fs__AppRecord *record)
{
    struct app *app = g_new(struct app, 1);
    *app = (struct app){
        .peer = {.class = &app_class, .cluster = cluster, .endpoint = record->driver},
        .record = record,
        .demands = g_ptr_array_new_with_free_func((GDestroyNotify)demand_free),
        .unheard = g_ptr_array_new_with_free_func(pb_free),
        .workers = string_set_new(),
    };
    app_set_target(app, record->description->default_profile);
    queue_append(&cluster->apps, &app->node, app);
    g_hash_table_insert(cluster->apps_by_id, record->id, app);
    if (peer_is_spark(&app->peer))
        g_hash_table_replace(cluster->spark_apps, record, app);
    else
        g_hash_table_replace(cluster->apps_by_token, record->token, app);
    return app;
}

void app_free(struct app *app)
{
    struct cluster *cluster = app->peer.cluster;
    peer_release(&app->peer);
    timer_cancel(&app->pause);
    timer_cancel(&app->failing);
    g_queue_unlink(&cluster->apps, &app->node);
    g_hash_table_remove(cluster->apps_by_id, app->record->id);
    index_remove(cluster->apps_by_token, app->record->token, app);
    index_remove(cluster->spark_apps, app->record, app);
    g_queue_clear_full(&app->past_executors, pb_free);
    g_hash_table_unref(app->workers);
    g_ptr_array_unref(app->unheard);
    g_ptr_array_unref(app->demands);
    pb_free(app->record);
    g_free(app);
}

struct app *app_find(const struct cluster *cluster, const char *id)
{
    return g_hash_table_lookup(cluster->apps_by_id, id);
}

struct app *app_on_link(const struct request *request)
{
    struct peer *peer = peer_on_link(request->cluster, request->link);
    return peer && peer->class == &app_class ? (struct app *)peer : NULL;
}

/* The app @id, if it is the one that sent @request. */
static struct app *sender(const struct request *request, const char *id)
{
    struct app *app = app_on_link(request);
    return app && g_str_equal(app->record->id, id) ? app : NULL;
}

Fs__AppState app_state(const struct app *app)
{
    if (app->peer.link == NO_LINK)
        return FS__APP_STATE__APP_UNKNOWN;
    return app->next_executor_id > 0 ? FS__APP_STATE__APP_RUNNING : FS__APP_STATE__APP_WAITING;
}

int64_t app_max_cores(const struct app *app)
{
    int32_t asked = app->record->description->max_cores;
    return asked ? asked : app->peer.cluster->settings->default_cores;
}

Fs__AppSummary app_summarize(const struct app *app)
{
    const Fs__ApplicationDescription *description = app->record->description;
    return *PB(AppSummary, .id = app->record->id, .name = description->name,
               .user = description->user, .ui_url = description->ui_url, .state = app_state(app),
               .started_ms = app->record->started_ms, .cores = app->cores,
               .max_cores = description->max_cores, .default_profile = app_demand(app, 0)->profile);
}

/* ---- Demand ---- */

struct demand *app_demand(const struct app *app, uint32_t profile_id)
{
    FOR_EACH_VALUE (struct demand, demand, app->demands) {
        if (demand->profile->id == profile_id)
            return demand;
    }
    return NULL;
}

static int compare_demands(const void *a, const void *b)
{
    const struct demand *const *left = a;
    const struct demand *const *right = b;
    return COMPARE((*left)->profile->id, (*right)->profile->id);
}

void app_set_target(struct app *app, const Fs__Profile *profile)
{
    struct demand *demand = app_demand(app, profile->id);
    if (demand) {
        demand->profile->target = profile->target;
        return;
    }
    g_ptr_array_add(app->demands, demand_new(app, profile));
    g_ptr_array_sort(app->demands, compare_demands);
}

bool app_wants_more(const struct app *app)
{
    FOR_EACH_VALUE (struct demand, demand, app->demands) {
        if (demand_executor_request(demand).steps > 0)
            return true;
    }
    return false;
}

void app_update_want(struct app *app)
{
    bool served =
        app->peer.link != NO_LINK && !timer_is_set(&app->pause) && !timer_is_set(&app->failing);
    FOR_EACH_VALUE (struct demand, demand, app->demands)
        demand_update(demand, served);
}

static bool set_targets(struct app *app, const Fs__RequestExecutors *message, GError **error)
{
    size_t profiles = app->demands->len;
    for (size_t i = 0; i < message->n_profiles; i++) {
        profiles += !app_demand(app, message->profiles[i]->id);
        if (!validate_profile(message->profiles[i], profiles, error))
            return false;
    }
    for (size_t i = 0; i < message->n_profiles; i++)
        app_set_target(app, message->profiles[i]);
    mark_dirty(app->peer.cluster, FOLDER_APP_STATES, app->record->id);
    app_update_want(app);
    return true;
}

static void answer_unknown_app(const struct request *request)
{
    reply_after_commit(request, PB(Answer, .message = "no such app is registered on this link"));
}

void app_on_request_executors(const struct request *request, const Fs__RequestExecutors *message)
{
    g_autoptr(GError) error = NULL;
    struct app *app = sender(request, message->app_id);
    if (!app) {
        answer_unknown_app(request);
    } else if (!set_targets(app, message, &error)) {
        g_warning("refused a request of app %s: %s", app->record->id, error->message);
        reply_at_once(request, PB(Answer, .message = error->message));
    } else {
        reply_after_commit(request, PB(Answer, .success = true));
    }
}

void app_on_kill_executors(const struct request *request, const Fs__KillExecutors *message)
{
    struct app *app = sender(request, message->app_id);
    if (!app) {
        answer_unknown_app(request);
        return;
    }
    executors_kill(app, message->executor_ids, message->n_executor_ids);
    reply_after_commit(request, PB(Answer, .success = true));
}

void app_on_end_acknowledged(const struct request *request, const Fs__EndAcknowledged *message)
{
    struct app *app = sender(request, message->id->owner);
    if (app)
        executor_forget_end(app, message->id->number);
}

/* ---- End ---- */

/* Dismisses its executors, so that the history lists them as ended. */
static void move_to_history(struct app *app, Fs__AppState state, const char *why)
{
    struct cluster *cluster = app->peer.cluster;
    Fs__AppSummary summary = app_summarize(app);
    summary.state = state;
    summary.message = (char *)why;
    summary.ended_ms = cluster->now.wall_ms;

    FOR_EACH (struct booking, booking, &app->executors)
        executor_dismiss(booking, PB(ProcessStatus, .state = FS__PROCESS_STATE__PROCESS_KILLED,
                                     .message = "its app ended"));
    g_autoptr(GPtrArray) executors = g_ptr_array_new();
    FOR_EACH (Fs__Placement, placement, &app->past_executors)
        g_ptr_array_add(executors, placement);
    summary.n_executors = executors->len;
    summary.executors = (Fs__Placement **)executors->pdata;
    /* Executors that held very many resource addresses may not all fit in the record. */
    for (; pb_size(&summary) > MAX_SUMMARY_SIZE; summary.n_executors--)
        summary.executors++;

    history_add_app(cluster, &summary, app->record->token);
    mark_dirty(cluster, FOLDER_APPS, summary.id);
    mark_dirty(cluster, FOLDER_APP_STATES, summary.id);
}

void remove_application(struct app *app, Fs__AppState state, const char *why)
{
    struct cluster *cluster = app->peer.cluster;
    char *id = app->record->id;
    log_event(cluster, EVENT_APP_ENDED, id, "app %s is %s: %s", id, PB_STATE_NAME(app_state, state),
              why);
    move_to_history(app, state, why);
    g_autoptr(GList) worker_ids = g_hash_table_get_keys(app->workers);
    for (GList *at = worker_ids; at; at = at->next) {
        const struct worker *worker = worker_find(cluster, at->data);
        g_hash_table_remove(worker->apps, id);
        send_after_commit(cluster, worker->peer.link, PB(ApplicationFinished, .app_id = id));
    }
    if (state != FS__APP_STATE__APP_FINISHED)
        send_after_commit(cluster, app->peer.link,
                          PB(ApplicationRemoved, .state = state, .message = (char *)why));
    app_free(app);
}

void app_on_unregister(const struct request *request, const Fs__UnregisterApplication *message)
{
    struct app *app = sender(request, message->app_id);
    if (app)
        remove_application(app, FS__APP_STATE__APP_FINISHED, "its driver unregistered it");
    if (request->id != 0)
        reply_after_commit(request,
                           PB(Answer, .success = !app_find(request->cluster, message->app_id)));
}

void app_on_kill(const struct request *request, const Fs__RequestKillApplication *message)
{
    struct app *app = app_find(request->cluster, message->app_id);
    const Fs__AppSummary *ended = history_app(history_find(request->cluster, message->app_id));
    bool killed = app || (ended && ended->state == FS__APP_STATE__APP_KILLED);
    if (app)
        remove_application(app, FS__APP_STATE__APP_KILLED, "an operator killed it");
    reply_after_commit(
        request, PB(Answer, .success = killed,
                    .message = killed ? NULL : "that app has already ended or does not exist"));
}

static void on_link_lost(struct peer *peer)
{
    struct app *app = (struct app *)peer;
    const char *id = app->record->id;
    log_event(peer->cluster, EVENT_APP_AWAY, id, "app %s is UNKNOWN: its link closed", id);
    app_update_want(app);
}

static void on_gone(struct peer *peer, const char *why)
{
    g_autofree char *message = g_strconcat("its driver is gone: ", why, NULL);
    remove_application((struct app *)peer, FS__APP_STATE__APP_FINISHED, message);
}

void app_meet_worker(struct app *app, struct worker *worker)
{
    string_set_add(app->workers, worker->description->id);
    string_set_add(worker->apps, app->record->id);
}

void apps_on_worker_lost(struct worker *worker, const char *why)
{
    struct cluster *cluster = worker->peer.cluster;
    const Fs__WorkerDescription *lost = worker->description;
    g_autoptr(GList) app_ids = g_hash_table_get_keys(worker->apps);
    for (GList *at = app_ids; at; at = at->next) {
        struct app *app = app_find(cluster, at->data);
        g_hash_table_remove(app->workers, lost->id);
        send_after_commit(cluster, app->peer.link,
                          PB(WorkerRemoved, .id = lost->id, .host = lost->endpoint->host,
                             .message = (char *)why));
    }
    g_hash_table_remove_all(worker->apps);
}

void app_on_listed_by_worker(struct worker *worker, const char *id)
{
    struct cluster *cluster = worker->peer.cluster;
    struct app *app = app_find(cluster, id);
    if (app)
        app_meet_worker(app, worker);
    else if (!record_is_unreadable(cluster, FOLDER_APPS, id))
        send_after_commit(cluster, worker->peer.link,
                          PB(ApplicationFinished, .app_id = (char *)id));
}
