#include "ha/zookeeper/loader.h"

#include "ha/zookeeper/cache.h"

enum {
    MAX_READS_IN_FLIGHT = 512
};

void loader_clear(struct loader *loader)
{
    g_clear_pointer(&loader->records, g_ptr_array_unref);
    *loader = (struct loader){0};
}

static void fail_load(struct engine *engine, const struct zk_call *call, enum zk_result result)
{
    if (result == RESULT_DENIED)
        engine_back_off(engine, "read", call->path, result);
    engine->failure = "the store could not be loaded";
}

static void on_listed(struct engine *engine, const struct zk_call *call,
                      const struct zk_reply *reply)
{
    /* A store of an earlier release lacks the newer folders. The next step creates them. */
    if (reply->result == RESULT_NO_NODE) {
        engine->election.needs_folders = true;
        return;
    }
    if (reply->result == RESULT_UNKNOWN) {
        engine->loader.listing_lost = true;
        return;
    }
    if (reply->result != RESULT_OK) {
        fail_load(engine, call, reply->result);
        return;
    }
    for (size_t i = 0; i < reply->n_children; i++) {
        const char *id = reply->children[i];
        records_add(engine->loader.records, call->detail, id, cache_find(engine, call->detail, id));
    }
}

static void request_more(struct engine *engine);

static void on_read(struct engine *engine, const struct zk_call *call, const struct zk_reply *reply)
{
    struct loader *loader = &engine->loader;
    if (reply->result == RESULT_UNKNOWN) {
        loader->read_lost = true;
        return;
    }
    if (reply->result != RESULT_OK && reply->result != RESULT_DENIED) {
        fail_load(engine, call, reply->result);
        return;
    }
    /* A record whose ACL denies us access is passed on as empty, so it counts as unreadable. */
    struct record *record = loader->records->pdata[call->detail];
    record->value = reply->result == RESULT_OK ? g_bytes_ref(reply->data) : g_bytes_new(NULL, 0);

    /* A challenge may wait for our answer, and we can list it only when no read is in flight. */
    if (!engine->election.needs_listing)
        request_more(engine);
}

static void request_more(struct engine *engine)
{
    struct loader *loader = &engine->loader;
    for (; loader->requested < loader->records->len && engine->in_flight < MAX_READS_IN_FLIGHT;
         loader->requested++) {
        const struct record *record = loader->records->pdata[loader->requested];
        if (record->value)
            continue;
        char *path = engine_path(engine, "%s/%s", folder_name(record->folder), record->id);
        engine_read(engine, CALL_GET, path, on_read)->detail = (int)loader->requested;
    }
}

GPtrArray *loader_take_records(struct loader *loader)
{
    loader->requested = 0;
    return g_steal_pointer(&loader->records);
}

bool loader_step(struct engine *engine)
{
    struct loader *loader = &engine->loader;
    if (loader->listing_lost)
        loader_clear(loader);
    if (loader->read_lost)
        loader->requested = 0;
    loader->read_lost = false;
    if (!loader->records) {
        loader->records = records_new();
        for (enum folder folder = 0; folder < FOLDER_COUNT; folder++) {
            char *path = engine_path(engine, "%s", folder_name(folder));
            engine_read(engine, CALL_LIST, path, on_listed)->detail = folder;
        }
        return false;
    }
    request_more(engine);
    return engine->in_flight == 0;
}
