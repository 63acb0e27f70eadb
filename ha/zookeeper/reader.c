#include "ha/zookeeper/reader.h"

#include "base/error.h"
#include "ha/zookeeper/session.h"
#include "proto/store.h"

enum {
    TIMEOUT_MS = 10 * 1000
};

struct reader {
    const struct settings *settings;
    const struct zk_folder *folders;
    zk_child_fn *found;
    void *context;
    GQueue calls;
    unsigned unanswered;
    struct event *timeout;
    bool connected;
    GError *error;
};

/* Takes over @path. */
static void queue_read(struct reader *reader, enum zk_call_kind kind, char *path, int folder)
{
    struct zk_call call = {.kind = kind, .path = path, .detail = folder};
    g_queue_push_tail(&reader->calls, g_memdup2(&call, sizeof call));
    reader->unanswered++;
}

static void on_session_event(void *context, enum session_event event,
                             int64_t timeout_ms G_GNUC_UNUSED)
{
    struct reader *reader = context;
    reader->connected = event == SESSION_CONNECTED;
}

static void on_reply(void *context, struct zk_call *call, const struct zk_reply *reply)
{
    struct reader *reader = context;
    if (reply->result == RESULT_UNKNOWN) {
        /* The session may be moving to another server. If it finds none, the timeout ends this. */
        g_queue_push_tail(&reader->calls, call);
        return;
    }
    reader->unanswered--;
    alarm_in(reader->timeout, TIMEOUT_MS);
    const char *id = strrchr(call->path, '/') + 1;
    /* A child may have been removed since we listed it. */
    bool may_be_missing = call->kind == CALL_GET || !reader->folders[call->detail].required;
    if (call->kind == CALL_GET && reply->result == RESULT_DENIED) {
        reader->found(reader->context, call->detail, id, NULL);
    } else if (reply->result != RESULT_OK) {
        if (!(may_be_missing && reply->result == RESULT_NO_NODE) && !reader->error)
            fail_with(&reader->error, "cannot read %s: %s", call->path,
                      zk_result_text(reply->result));
    } else if (call->kind == CALL_GET) {
        reader->found(reader->context, call->detail, id, reply->data);
    } else {
        for (size_t i = 0; i < reply->n_children; i++)
            queue_read(reader, CALL_GET, g_strconcat(call->path, "/", reply->children[i], NULL),
                       call->detail);
    }
    zk_call_free(call);
}

static void on_timeout(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
    struct reader *reader = context;
    if (!reader->error)
        fail_with(&reader->error, "ZooKeeper does not answer at %s",
                  reader->settings->zookeeper_url);
}

bool zk_read_folders(struct loop *loop, const struct settings *settings,
                     const struct zk_folder *folders, size_t count, zk_child_fn *found,
                     void *context, GError **error)
{
    struct reader reader = {
        .settings = settings, .folders = folders, .found = found, .context = context};
    for (size_t i = 0; i < count; i++)
        queue_read(&reader, CALL_LIST, g_strdup(folders[i].path), (int)i);

    g_autoptr(Event) timeout = evtimer_new(loop_base(loop), on_timeout, &reader);
    reader.timeout = timeout;
    alarm_in(timeout, TIMEOUT_MS);
    struct zk_session *session = zk_session_new(
        loop, settings, (struct zk_session_observer){on_session_event, on_reply, &reader});
    while (reader.unanswered > 0 && !reader.error && !zk_session_refusal(session)) {
        if (reader.connected) {
            /* A call can fail at once, and must then wait in the queue for the next turn. */
            GQueue calls = reader.calls;
            g_queue_init(&reader.calls);
            zk_session_call(session, &calls);
        }
        event_base_loop(loop_base(loop), EVLOOP_ONCE);
    }
    if (zk_session_refusal(session)) {
        g_clear_error(&reader.error);
        fail_with(&reader.error, "no session with ZooKeeper at %s: %s", settings->zookeeper_url,
                  zk_session_refusal(session));
    }
    zk_session_free(session);
    g_queue_clear_full(&reader.calls, (GDestroyNotify)zk_call_free);
    if (!reader.error)
        return true;
    g_propagate_error(error, reader.error);
    return false;
}

/* A record whose ACL denies us access counts as unreadable, as it does for a leader. */
static void add_record(void *records, size_t folder, const char *id, GBytes *value)
{
    records_add(records, folder, id, value ? g_bytes_ref(value) : g_bytes_new(NULL, 0));
}

GPtrArray *zk_read_records(struct loop *loop, const struct settings *settings, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    struct zk_folder folders[FOLDER_COUNT];
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++) {
        g_ptr_array_add(paths, g_strconcat(settings->zookeeper_dir, ZK_ROOT_SUFFIX "/",
                                           folder_name(folder), NULL));
        /* A store of an earlier release lacks the newer folders. But if even the folder of ids is
         * missing, there is no store. */
        folders[folder] = (struct zk_folder){paths->pdata[folder], folder == FOLDER_IDS};
    }
    g_autoptr(GPtrArray) records = records_new();
    if (!zk_read_folders(loop, settings, folders, FOLDER_COUNT, add_record, records, error))
        return NULL;
    return g_steal_pointer(&records);
}
