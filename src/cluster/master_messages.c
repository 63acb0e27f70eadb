/* The messages that a master serves in any state. Others go on to requests/dispatch.c. */
#include "cluster/master.h"
#include "cluster/master_private.h"
#include "cluster/requests/connections.h"
#include "cluster/requests/dispatch.h"
#include "cluster/requests/whole_lists.h"
#include "cluster/state/events.h"
#include "cluster/state/worker.h"
#include "cluster/term.h"
#include "proto/orders.h"

static void connection_free(void *data)
{
    struct connection *connection = data;
    heartbeats_on_closed(&connection->heartbeats);
    call_cancel(&connection->announcement);
    g_free(connection->worker_id);
    g_free(connection->stock_worker_id);
    g_free(connection);
}

GHashTable *connections_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, connection_free);
}

/* ---- Answers ---- */

static struct request request_on(struct master *master, link_id link, uint64_t id)
{
    return (struct request){master->cluster, &master->effects->traffic, link, id,
                            .secret_id = NO_SECRET};
}

/* Sends a message that answers no request, and does not wait for the store. */
static void send_at_once(struct master *master, link_id link, const void *body)
{
    struct request unasked = request_on(master, link, 0);
    reply_at_once(&unasked, body);
}

static void send_master_changed(struct master *master, link_id link)
{
    const struct master_identity *us = master->identity;
    const char *front_url = settings_front_url(master->settings, us->web_ui_url);
    send_at_once(master, link,
                 PB(MasterChanged, .url = (char *)us->url, .web_ui_url = (char *)us->web_ui_url,
                    .proxy_url = master->settings->reverse_proxy ? (char *)front_url : NULL));
}

void master_send_hello(struct master *master, const struct connection *connection)
{
    Fs__Hello *hello =
        PB(Hello, .process_id = master->identity->process_id, PB_ARRAY(line, master->candidates));
    if (!connection->wants_line)
        hello->n_line = 0;
    send_at_once(master, connection->link, hello);
}

static void on_hello(struct master *master, struct connection *connection, const Fs__Hello *hello)
{
    if (master->cluster && on_probe_answered(master->cluster, connection->link, hello))
        return;
    connection->native = true;
    connection->wants_line = hello->wants_line;
    master_send_hello(master, connection);
    /* A client that is waiting for a leader has one of the newest links, so those go first. */
    if (master->cluster)
        send_master_changed(master, connection->link);
    else
        calls_add(&master->announcements, CALL_FOR_WORK, true, &connection->announcement,
                  connection);
}

static void note_worker(struct master *master, struct connection *connection, const char *id)
{
    if (master->cluster || !connection->native || connection->worker_id)
        return;
    connection->worker_id = g_strdup(id);
    calls_add(&master->announcements, CALL_LATER, false, &connection->announcement, connection);
}

static void on_ping(struct master *master, link_id link, const Fs__Ping *ping)
{
    /* Behind thousands of other links, a busy leader would look silent. */
    send_at_once(master, link, PB(Pong, .store_stalled = master->store_stalled));
    traffic_set_urgency(&master->effects->traffic, URGENCY_HIGH);
    hand_over_if_cut_off(&master->heartbeats, ping->workers_heard);
}

static void on_request_step_down(struct master *master, const struct request *request,
                                 const Fs__RequestStepDown *message)
{
    if (master->settings->recovery_mode == RECOVERY_NONE) {
        reply_at_once(
            request,
            PB(Answer, .message = "this master has no recovery mode, so no other can take over"));
        return;
    }

    /* The request names the epoch, so that a repeat of it does not depose the next leader too. */
    bool is_ours = master->cluster && pb_equal(message->epoch, &master->cluster->epoch);
    if (is_ours)
        term_step_down(master->cluster, "");
    (is_ours ? reply_after_commit : reply_at_once)(request, PB(Answer, .success = true));
}

static void on_request_master_state(const struct master *master, const struct request *request,
                                    const Fs__RequestMasterState *message)
{
    bool whole = master->cluster && !message->brief && message->page_size == 0;
    g_autoptr(Fs__MasterStateResponse) state =
        master_snapshot(master, whole ? PB(RequestMasterState, .brief = true) : message);
    if (whole)
        whole_lists_begin(request, message, state);
    else
        reply_at_once(request, state);
}

/* ---- Links ---- */

static struct connection *find_or_add_connection(struct master *master, link_id link)
{
    struct connection *connection = g_hash_table_lookup(master->connections, &link);
    if (!connection) {
        connection = g_new0(struct connection, 1);
        connection->link = link;
        g_hash_table_insert(master->connections, &connection->link, connection);
    }
    return connection;
}

void master_on_closed(struct master *master, const struct link_event *event)
{
    g_hash_table_remove(master->connections, &event->link);
    if (master->cluster)
        on_disconnected(master->cluster, event);
}

static void close_link(struct master *master, link_id link)
{
    traffic_close(&master->effects->traffic, link);
    master_on_closed(master, &(struct link_event){.kind = LINK_CLOSED, .link = link});
}

/* A link outlives the secret that it was opened with only while a worker or an app is on it. */
static bool is_revoked(const struct master *master, const struct link_event *event)
{
    return event->secret_id != NO_SECRET &&
           !keyring_find(&master->settings->keyring, event->secret_id) &&
           !master_needs_link(master, event->link);
}

static void note_stock_worker(struct connection *connection, const Fs__Message *message)
{
    const char *id = message->body_case == FS__MESSAGE__BODY_WORKER_LATEST_STATE
                         ? message->worker_latest_state->worker_id
                     : message->body_case == FS__MESSAGE__BODY_WORKER_SCHEDULER_STATE_RESPONSE
                         ? message->worker_scheduler_state_response->worker_id
                         : NULL;
    if (id && !connection->stock_worker_id)
        connection->stock_worker_id = g_strdup(id);
}

void master_on_message(struct master *master, int64_t now_ms, const struct link_event *event)
{
    link_id link = event->link;
    if (is_revoked(master, event)) {
        close_link(master, link);
        return;
    }
    g_autoptr(GError) error = NULL;
    STACK_ARENA(arena);
    const Fs__Message *message =
        pb_unpack_in(&arena, PB_DESCRIPTOR_Message, event->message, &error);
    if (!message) {
        if (throttle_allows(&master->malformed_frames, now_ms))
            g_warning("closing a link that sent a malformed frame: %s", error->message);
        close_link(master, link);
        return;
    }

    struct connection *connection = find_or_add_connection(master, link);
    struct request request = request_on(master, link, message->request_id);
    request.secret_id = event->secret_id;
    request.stock_worker_id = connection->stock_worker_id;
    note_stock_worker(connection, message);
    heartbeats_on_message(&master->heartbeats, &connection->heartbeats, link, message);
    if (message->body_case == FS__MESSAGE__BODY_HEARTBEAT)
        note_worker(master, connection, message->heartbeat->worker_id);
    bool is_order = master->cluster && message_is_order(message);
    if (is_order)
        order_begin(master->cluster, message, event->address);
    if (message->body_case == FS__MESSAGE__BODY_HELLO)
        on_hello(master, connection, message->hello);
    else if (message->body_case == FS__MESSAGE__BODY_PING)
        on_ping(master, link, message->ping);
    else if (message->body_case == FS__MESSAGE__BODY_REQUEST_MASTER_STATE)
        on_request_master_state(master, &request, message->request_master_state);
    else if (message->body_case == FS__MESSAGE__BODY_REQUEST_STEP_DOWN)
        on_request_step_down(master, &request, message->request_step_down);
    else
        dispatch(&request, message);
    if (is_order)
        order_end(master->cluster);
}

/* ---- Saying that we lead ---- */

void master_plan_announcements(struct master *master)
{
    struct calls *calls = &master->announcements;
    FOR_EACH (struct connection, connection, &calls->lists[CALL_LATER]) {
        const struct worker *worker = worker_find(master->cluster, connection->worker_id);
        if (!worker || worker_may_have_room(worker))
            calls_add(calls, CALL_FOR_ROOM, false, &connection->announcement, connection);
    }
}

void master_announce(struct master *master)
{
    struct backlog *backlog = &master->cluster->backlog;
    step_renew_allowance(backlog);
    for (struct connection *next; (next = calls_next(&master->announcements, backlog));)
        send_master_changed(master, next->link);
}
