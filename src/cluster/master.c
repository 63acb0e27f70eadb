/* The part of a master that outlasts its terms as leader. */
#include "cluster/master.h"

#include "cluster/leader_watch.h"
#include "cluster/persistence/load.h"
#include "cluster/persistence/recovery.h"
#include "cluster/requests/dispatch.h"
#include "cluster/requests/snapshot.h"
#include "cluster/state/cluster.h"

#define NOT_ALIVE "Current state is not alive: STANDBY."

enum {
    MAX_STATE_SIZE = 16 * 1000 * 1000 /* just fits a frame */
};

/* A link that someone opened to us, and has spoken on. */
struct visitor {
    link_id link;
    bool native; /* it said Hello, and so wants to hear who leads */
};

struct master {
    const struct settings *settings;
    const struct master_identity *identity;
    struct master_effects *effects;
    GHashTable *visitors; /* by link */
    GPtrArray *line;      /* of Fs__Candidate */
    bool store_connected;
    uint64_t past_passes; /* of the scheduler, in earlier terms */
    struct leader_watch *leader_watch;
    struct cluster *cluster; /* NULL unless we lead */

    /* From the election until the books are whole. Meanwhile we answer as a standby. */
    struct cluster *draft;
    struct load *load;
    unsigned stride;
};

struct master *master_new(const struct settings *settings, const struct master_identity *identity,
                          struct master_effects *effects, unsigned stride)
{
    struct master *master = g_new(struct master, 1);
    *master = (struct master){
        .settings = settings,
        .identity = identity,
        .effects = effects,
        .visitors = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
        .line = g_ptr_array_new_with_free_func(pb_free),
        .leader_watch = leader_watch_new(effects),
        .stride = stride,
    };
    return master;
}

static void drop_draft(struct master *master)
{
    g_clear_pointer(&master->load, load_free);
    g_clear_pointer(&master->draft, cluster_free);
}

void master_free(struct master *master)
{
    if (!master)
        return;
    drop_draft(master);
    cluster_free(master->cluster);
    leader_watch_free(master->leader_watch);
    g_ptr_array_unref(master->line);
    g_hash_table_unref(master->visitors);
    traffic_clear(&master->effects->traffic);
    g_queue_clear_full(&master->effects->store, (GDestroyNotify)store_request_free);
    g_free(master);
}

/* Nothing that is said here is a promise, so none of it waits for the store. */
static void say(struct master *master, link_id link, uint64_t request_id, const void *body)
{
    const Fs__Epoch *epoch = master->cluster ? &master->cluster->epoch : NULL;
    traffic_send(&master->effects->traffic, link, message_pack(body, request_id, epoch));
}

static void announce(struct master *master, link_id link)
{
    say(master, link, 0,
        PB(MasterChanged, .url = (char *)master->identity->url,
           .web_ui_url = (char *)master->identity->web_ui_url));
}

static void greet(struct master *master, struct visitor *visitor)
{
    visitor->native = true;
    say(master, visitor->link, 0, PB(Hello, .process_id = master->identity->process_id));
    if (master->cluster)
        announce(master, visitor->link);
}

static void step_down(struct master *master, link_id link, const Fs__Message *message)
{
    if (master->settings->recovery_mode == RECOVERY_NONE) {
        say(master, link, message->request_id,
            PB(Answer, .message = "this master has no recovery mode, so no other can take over"));
        return;
    }
    /* The epoch keeps a repeated request from deposing one leader after another. */
    if (master->cluster && pb_equal(message->request_step_down->epoch, &master->cluster->epoch))
        store_request_add(&master->effects->store, (struct store_request){.kind = STORE_STEP_DOWN});
    say(master, link, message->request_id, PB(Answer, .success = true));
}

static void answer_as_standby(struct master *master, link_id link, const Fs__Message *message)
{
    uint64_t id = message->request_id;
    switch (message->body_case) {
    case FS__MESSAGE__BODY_REGISTER_WORKER:
        say(master, link, id, PB(MasterInStandby));
        break;
    case FS__MESSAGE__BODY_REQUEST_SUBMIT_DRIVER:
        say(master, link, id, PB(SubmitDriverResponse, .message = NOT_ALIVE));
        break;
    case FS__MESSAGE__BODY_REQUEST_KILL_DRIVER:
        say(master, link, id,
            PB(KillDriverResponse, .driver_id = message->request_kill_driver->driver_id,
               .message = NOT_ALIVE));
        break;
    case FS__MESSAGE__BODY_REQUEST_DRIVER_STATUS:
        say(master, link, id, PB(DriverStatusResponse, .refusal = NOT_ALIVE));
        break;
    case FS__MESSAGE__BODY_REGISTER_APPLICATION:
        break;
    default:
        if (id != 0)
            say(master, link, id, PB(Answer, .message = NOT_ALIVE));
    }
}

static void send_state(struct master *master, link_id link, const Fs__Message *message)
{
    g_autoptr(Fs__MasterStateResponse) state =
        master_snapshot(master, message->request_master_state);
    const void *refusal =
        PB(Answer, .message = "its lists are too long for one message: see /json/ on its web port");
    say(master, link, message->request_id, pb_size(state) <= MAX_STATE_SIZE ? state : refusal);
}

static struct visitor *admit(struct master *master, link_id link)
{
    struct visitor *visitor = g_hash_table_lookup(master->visitors, &link);
    if (!visitor) {
        visitor = g_new0(struct visitor, 1);
        visitor->link = link;
        g_hash_table_insert(master->visitors, &visitor->link, visitor);
    }
    return visitor;
}

static void on_closed(struct master *master, link_id link, bool refused)
{
    g_hash_table_remove(master->visitors, &link);
    if (master->cluster)
        cluster_on_closed(master->cluster, link, refused);
}

static void on_message(struct master *master, link_id link, GBytes *bytes)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Fs__Message) message = PB_UNPACK(Message, bytes, &error);
    if (!message) {
        g_warning("closing a link that sent a malformed frame: %s", error->message);
        traffic_close(&master->effects->traffic, link);
        on_closed(master, link, false);
        return;
    }

    struct visitor *visitor = admit(master, link);
    if (message->body_case == FS__MESSAGE__BODY_HELLO) {
        greet(master, visitor);
    } else if (message->body_case == FS__MESSAGE__BODY_REQUEST_MASTER_STATE) {
        send_state(master, link, message);
    } else if (message->body_case == FS__MESSAGE__BODY_REQUEST_STEP_DOWN) {
        step_down(master, link, message);
    } else if (master->cluster) {
        dispatch(master->cluster, link, message);
    } else {
        answer_as_standby(master, link, message);
    }
}

static void take_office(struct master *master, struct instant now)
{
    master->cluster = g_steal_pointer(&master->draft);
    drop_draft(master);
    begin_recovery(master->cluster, now);

    g_autoptr(GList) visitors = g_hash_table_get_values(master->visitors);
    for (GList *at = visitors; at; at = at->next) {
        struct visitor *visitor = at->data;
        if (visitor->native)
            announce(master, visitor->link);
    }
}

static void begin_step(struct master *master, struct instant now)
{
    if (master->cluster)
        cluster_set_time(master->cluster, now);
}

static void end_step(struct master *master, struct instant now)
{
    leader_watch_on_time(master->leader_watch, now.steady_ms);
    if (master->draft && load_advance(master->load, master->stride))
        take_office(master, now);
    if (!master->cluster)
        return;
    cluster_settle(master->cluster);

    link_id *dropped = (link_id *)master->cluster->dropped_links->data;
    for (unsigned i = 0; i < master->cluster->dropped_links->len; i++)
        g_hash_table_remove(master->visitors, &dropped[i]);
    g_array_set_size(master->cluster->dropped_links, 0);
}

void master_on_link(struct master *master, struct instant now, const struct link_event *event)
{
    begin_step(master, now);
    if (!leader_watch_on_link(master->leader_watch, now.steady_ms, event)) {
        if (event->kind == LINK_MESSAGE)
            on_message(master, event->link, event->message);
        else if (event->kind != LINK_OPENED)
            on_closed(master, event->link, event->kind == LINK_REFUSED);
        else if (master->cluster)
            cluster_on_opened(master->cluster, event->link);
    }
    end_step(master, now);
}

static void leave_office(struct master *master)
{
    drop_draft(master);
    master->past_passes = master_scheduling_passes(master);
    g_clear_pointer(&master->cluster, cluster_free);

    g_autoptr(GList) visitors = g_hash_table_get_values(master->visitors);
    for (GList *at = visitors; at; at = at->next)
        traffic_close(&master->effects->traffic, ((struct visitor *)at->data)->link);
    g_hash_table_remove_all(master->visitors);
    g_info("state is now STANDBY");
}

static void on_line_changed(struct master *master, const struct store_event *event)
{
    g_ptr_array_set_size(master->line, 0);
    FOR_EACH_VALUE (Fs__Candidate, candidate, event->candidates)
        g_ptr_array_add(master->line, pb_copy(candidate));
    leader_watch_update(master->leader_watch, event->ahead);
    if (master->cluster || master->draft)
        cluster_on_candidates_changed(master->cluster ? master->cluster : master->draft, event);
}

void master_on_store(struct master *master, struct instant now, const struct store_event *event)
{
    begin_step(master, now);
    switch (event->kind) {
    case STORE_ELECTED:
        master->draft =
            cluster_new(master->settings, master->identity, master->effects, now, event->epoch);
        master->load = load_new(master->draft, event->records);
        break;
    case STORE_COMMITTED:
        commit_on_success(master->cluster);
        break;
    case STORE_DEPOSED:
        leave_office(master);
        break;
    case STORE_CANDIDATES_CHANGED:
        on_line_changed(master, event);
        break;
    case STORE_CONNECTED:
    case STORE_DISCONNECTED:
        master->store_connected = event->kind == STORE_CONNECTED;
        break;
    }
    end_step(master, now);
}

void master_on_time(struct master *master, struct instant now)
{
    begin_step(master, now);
    end_step(master, now);
}

int64_t master_deadline_ms(const struct master *master)
{
    if (master->draft)
        return master->draft->now.steady_ms;
    int64_t deadline = leader_watch_deadline_ms(master->leader_watch);
    return master->cluster ? MIN(deadline, cluster_deadline_ms(master->cluster)) : deadline;
}

Fs__MasterState master_state(const struct master *master)
{
    return master->cluster ? master->cluster->state : FS__MASTER_STATE__MASTER_STANDBY;
}

uint64_t master_scheduling_passes(const struct master *master)
{
    return master->past_passes + (master->cluster ? master->cluster->passes : 0);
}

Fs__MasterStateResponse *master_snapshot(const struct master *master,
                                         const Fs__RequestMasterState *request)
{
    const char *mode = recovery_modes[master->settings->recovery_mode];
    Fs__MasterStateResponse *snapshot =
        pb_copy(PB(MasterStateResponse, .url = (char *)master->identity->url,
                   .web_ui_url = (char *)master->identity->web_ui_url, .version = FIRESTEEL_VERSION,
                   PB_ARRAY(line, master->line),
                   .store = PB(StoreHealth, .recovery_mode = (char *)mode,
                               .connected = master->store_connected)));
    if (master->cluster)
        snapshot_fill(snapshot, master->cluster, request);
    return snapshot;
}
