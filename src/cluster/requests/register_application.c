#include "cluster/requests/register_application.h"

#include "cluster/persistence/validate.h"
#include "cluster/requests/secret_masking.h"
#include "cluster/state/executor.h"

static void refuse_app(const struct request *request, const GError *error)
{
    g_warning("refused an app: %s", error->message);
    reply_at_once(request, PB(ApplicationRemoved, .state = FS__APP_STATE__APP_FAILED,
                              .message = error->message));
}

/* @ended may be NULL, if the history does not reach back that far. */
static void answer_removed(const struct request *request, const Fs__AppSummary *ended)
{
    reply_after_commit(
        request, PB(ApplicationRemoved, .state = ended ? ended->state : FS__APP_STATE__APP_FINISHED,
                    .message = ended ? ended->message : "the leader does not know this app"));
}

static void welcome(const struct request *request, struct app *app, bool knows_its_id)
{
    if (peer_turn_away(&app->peer, request->link))
        return;
    bool was_away = app->peer.link != request->link;
    peer_attach(&app->peer, request->link);
    app_update_want(app);
    if (!knows_its_id || !peer_is_spark(&app->peer)) {
        reply_after_commit(request, PB(RegisteredApplication, .app_id = app->record->id));
    }
    if (was_away)
        executors_retell(app);
}

/* The app that @registration repeats, if any. */
static struct app *find_repeated(const struct cluster *cluster,
                                 const Fs__RegisterApplication *registration)
{
    if (!endpoint_is_spark(registration->driver))
        return g_hash_table_lookup(cluster->apps_by_token, registration->token);
    return g_hash_table_lookup(cluster->spark_apps, PB(AppRecord, .driver = registration->driver,
                                                       .description = registration->description));
}

static struct app *admit(struct cluster *cluster, const Fs__RegisterApplication *registration)
{
    uint64_t sequence = cluster->next_app;
    g_autofree char *id =
        cluster_new_id(cluster, cluster->settings->app_id_pattern, &cluster->next_app);
    Fs__AppRecord *record =
        RECORD(AppRecord, .id = id, .sequence = sequence, .token = registration->token,
               .started_ms = cluster->now.wall_ms, .description = registration->description,
               .driver = registration->driver);
    mark_new(cluster, FOLDER_APPS, id, record);
    log_event(cluster, EVENT_APP_REGISTERED, id, "app %s registered, named \"%s\"", id,
              registration->description->name);
    return app_new(cluster, pb_copy(record));
}

void registration_on_request(const struct request *request, const Fs__RegisterApplication *given)
{
    struct cluster *cluster = request->cluster;
    const char *secret = cluster->settings->secret;
    g_autoptr(Fs__RegisterApplication) masked = secret ? copy_without_secret(given, secret) : NULL;
    const Fs__RegisterApplication *registration = masked ? masked : given;
    g_autoptr(GError) error = NULL;
    if (!validate_app(registration, &error)) {
        refuse_app(request, error);
        return;
    }
    const Fs__AppSummary *ended = history_app(history_find_token(cluster, registration->token));
    if (ended) {
        answer_removed(request, ended);
        return;
    }
    struct app *app = find_repeated(cluster, registration);
    if (!validate_link(peer_on_link(cluster, request->link), app ? &app->peer : NULL, &error) ||
        (!app && !validate_queue("apps", &cluster->apps, cluster->settings->max_active, &error))) {
        refuse_app(request, error);
        return;
    }
    welcome(request, app ? app : admit(cluster, registration), false);
}

void registration_on_return(const struct request *request,
                            const Fs__MasterChangeAcknowledged *message)
{
    struct cluster *cluster = request->cluster;
    g_autoptr(GError) error = NULL;
    struct app *app = app_find(cluster, message->app_id);
    struct app *called = app_on_link(request);
    /* A Spark driver without an id may be a new one at the old address. It will register again. */
    if (!*message->app_id) {
        if (called)
            peer_remind_soon(&called->peer);
        return;
    }
    if (called && called != app && called->peer.call == request->link)
        peer_on_closed(&called->peer, request->link, true); /* another has taken its address */

    if (!app || !g_str_equal(app->record->token, message->token)) {
        if (!record_is_unreadable(cluster, FOLDER_APPS, message->app_id))
            answer_removed(request, history_app(history_find(cluster, message->app_id)));
    } else if (!validate_link(peer_on_link(cluster, request->link), &app->peer, &error)) {
        refuse_app(request, error);
    } else {
        if (app->peer.link == NO_LINK)
            log_event(cluster, EVENT_APP_BACK, app->record->id, "app %s is back", app->record->id);
        welcome(request, app, true);
    }
}
