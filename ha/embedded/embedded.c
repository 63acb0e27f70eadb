/* The engine for masters that share a host: a file lock elects, and SQLite stores. A commit blocks
 * the loop until it is on disk. After any failure we give up the lead, and with it all that was not
 * committed, so the next leader starts from what is on disk. A lock has no timeout, so a leader
 * that is frozen keeps the lead. */
#include "base/collections.h"
#include "ha/embedded/ballot.h"
#include "ha/embedded/database.h"
#include "ha/ha.h"

enum {
    STANDBY_LOOK_MS = 20, /* which is what a failover takes */
    LEADER_LOOK_MS = 250,
    /* How long we then leave the lead to others. */
    PAUSE_AFTER_STEPPING_DOWN_MS = 500,
    PAUSE_AFTER_FAILURE_MS = 1000,
    /* A failure that comes again this soon after the pause is not logged again. */
    SAME_FAILURE_MS = 10 * 1000,
};

struct embedded {
    struct ha ha;
    struct ha_observer observer;
    char *database_path;
    struct ballot *ballot;
    struct event *look;
    struct event *turn;
    GQueue requests;

    struct database *database; /* NULL unless we lead */
    Fs__Epoch epoch;
    GPtrArray *loaded; /* from our win until the observer hears of it */
    int64_t resume_ms; /* when we may next try to win */
    char *last_failure;
    bool connected; /* as the observer was told */
    bool leaving;
};

/* A folder of our own, so that Spark's files beside it are left alone. */
static char *own_path(const struct settings *settings, const char *name)
{
    return g_build_filename(settings->recovery_directory, "firesteel", name, NULL);
}

static void notify(const struct embedded *self, struct store_event event)
{
    self->observer.on_event(self->observer.context, &event);
}

static void set_connected(struct embedded *self, bool connected)
{
    if (self->connected != connected)
        notify(self,
               (struct store_event){.kind = connected ? STORE_CONNECTED : STORE_DISCONNECTED});
    self->connected = connected;
}

static void withdraw(struct embedded *self, int64_t pause_ms)
{
    if (self->database && !self->loaded)
        notify(self, (struct store_event){.kind = STORE_DEPOSED});
    g_clear_pointer(&self->loaded, g_ptr_array_unref);
    g_clear_pointer(&self->database, database_close);
    ballot_withdraw(self->ballot);
    self->resume_ms = clock_now().steady_ms + pause_ms;
}

static void give_up(struct embedded *self, const GError *failure)
{
    if (g_strcmp0(failure->message, self->last_failure) != 0 ||
        clock_now().steady_ms > self->resume_ms + SAME_FAILURE_MS)
        g_warning("cannot lead, and will keep trying: %s", failure->message);
    g_free(self->last_failure);
    self->last_failure = g_strdup(failure->message);
    set_connected(self, false);
    withdraw(self, PAUSE_AFTER_FAILURE_MS);
}

static bool take_office(struct embedded *self, GError **error)
{
    g_autoptr(Database) database = database_open(self->database_path, true, error);
    self->epoch = *PB(Epoch, .store = random_id());
    if (!database || !database_claim(database, &self->epoch, error) ||
        !(self->loaded = database_load(database, error)))
        return false;
    self->database = g_steal_pointer(&database);
    return true;
}

/* Keeps the lead, or tries for it. The observer is not called. */
static bool campaign(struct embedded *self, GError **error)
{
    bool won;
    if (!ballot_stand(self->ballot, error))
        return false;
    if (self->database)
        return database_check_fence(self->database, &self->epoch, error);
    return clock_now().steady_ms < self->resume_ms ||
           (ballot_try_to_win(self->ballot, &won, error) && (!won || take_office(self, error)));
}

static void serve(struct embedded *self, const struct store_request *request)
{
    g_autoptr(GError) error = NULL;
    if (request->kind != STORE_COMMIT) {
        withdraw(self, PAUSE_AFTER_STEPPING_DOWN_MS);
        alarm_in(self->look, 0);
    } else if (database_commit(self->database, &self->epoch, request->records, &error)) {
        notify(self, (struct store_event){.kind = STORE_COMMITTED});
    } else {
        give_up(self, error);
    }
}

static void report_line(struct embedded *self)
{
    bool newcomer;
    const struct line *line = ballot_look(self->ballot, &newcomer);
    if (!line)
        return;
    /* The kernel frees a dead leader's lock, so nobody has to be watched. */
    g_autoptr(GPtrArray) nobody = g_ptr_array_new();
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    FOR_EACH_VALUE (struct place, place, line->places)
        g_ptr_array_add(candidates, place->candidate);
    notify(self, (struct store_event){.kind = STORE_CANDIDATES_CHANGED,
                                      .candidates = candidates,
                                      .ahead = nobody,
                                      .newcomer = newcomer});
}

static void on_requests(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct embedded *self = data;
    for (unsigned left = self->requests.length; left > 0; left--) {
        struct store_request *request = g_queue_pop_head(&self->requests);
        if (self->database)
            serve(self, request);
        store_request_free(request);
    }
    if (!self->leaving)
        return;
    event_del(self->look);
    withdraw(self, 0);
    self->observer.on_left(self->observer.context);
}

static void on_look(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct embedded *self = data;
    g_autoptr(GError) error = NULL;
    bool just_failed = !self->connected && clock_now().steady_ms < self->resume_ms;
    if (!just_failed && campaign(self, &error))
        set_connected(self, true);
    if (error)
        give_up(self, error);
    g_autoptr(GPtrArray) records = g_steal_pointer(&self->loaded);
    if (records)
        notify(self, (struct store_event){
                         .kind = STORE_ELECTED, .epoch = &self->epoch, .records = records});
    report_line(self);
    alarm_in(self->look, self->database ? LEADER_LOOK_MS : STANDBY_LOOK_MS);
}

static void submit(struct ha *interface, GQueue *requests)
{
    struct embedded *self = (struct embedded *)interface;
    while (!g_queue_is_empty(requests)) {
        g_queue_push_tail(&self->requests, g_queue_pop_head(requests));
        /* Not before the loop has read what else has come, which then shares the next commit. */
        alarm_in(self->turn, 0);
    }
}

static void leave(struct ha *interface)
{
    struct embedded *self = (struct embedded *)interface;
    self->leaving = true;
    alarm_in(self->turn, 0);
}

static void embedded_free(struct ha *interface)
{
    struct embedded *self = (struct embedded *)interface;
    g_clear_pointer(&self->database, database_close);
    g_clear_pointer(&self->loaded, g_ptr_array_unref);
    ballot_free(self->ballot);
    g_queue_clear_full(&self->requests, (GDestroyNotify)store_request_free);
    event_free(self->look);
    event_free(self->turn);
    g_free(self->last_failure);
    g_free(self->database_path);
    g_free(self);
}

struct ha *ha_open_embedded(struct loop *loop, const struct settings *settings,
                            const Fs__Candidate *candidate, struct ha_observer observer,
                            GError **error)
{
    g_autofree char *folder = own_path(settings, NULL);
    struct embedded *self = g_new(struct embedded, 1);
    *self = (struct embedded){
        .ha = {submit, leave, embedded_free},
        .observer = observer,
        .database_path = own_path(settings, "store.db"),
        .ballot = ballot_new(folder, candidate),
        .turn = evtimer_new(loop_base(loop), on_requests, self),
        .look = evtimer_new(loop_base(loop), on_look, self),
    };
    /* A store that cannot be used is better met now, by whoever starts us. */
    if (!campaign(self, error)) {
        embedded_free(&self->ha);
        return NULL;
    }
    g_info("standing for election in %s", folder);
    alarm_in(self->look, 0);
    return &self->ha;
}

GPtrArray *ha_read_embedded(const struct settings *settings, GError **error)
{
    g_autofree char *path = own_path(settings, "store.db");
    g_autoptr(Database) database = database_open(path, false, error);
    return database ? database_load(database, error) : NULL;
}
