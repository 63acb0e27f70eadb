#include "ha/zookeeper/loader.h"

#include "ha/zookeeper/journal.h"

enum {
    POLL_MS = 200,
    /* A standby can neither challenge nor claim while reads are in flight, so it sends fewer. */
    READS_BY_STANDBY = 128,
    MAX_READS_IN_FLIGHT = 512,
};

static void abandon_round(struct loader *loader)
{
    g_clear_pointer(&loader->records, g_ptr_array_unref);
    g_clear_pointer(&loader->page, pb_free);
    if (loader->keys)
        g_string_free(g_steal_pointer(&loader->keys), TRUE);
    loader->next_key = 0;
    g_clear_pointer(&loader->changed, g_hash_table_unref);
    loader->is_forgetting = loader->must_repeat = false;
}

void loader_clear(struct loader *loader)
{
    abandon_round(loader);
    pb_free(loader->last_page);
    g_clear_pointer(&loader->unreadable, g_hash_table_unref);
    *loader = (struct loader){0};
}

static void fail_load(struct engine *engine, const struct zk_call *call, enum zk_result result)
{
    if (result == RESULT_DENIED)
        engine_back_off(engine, "read", call->path, result);
    engine->failure = "the store could not be loaded";
}

/* Returns whether the round can go on. */
static bool check_reply(struct engine *engine, const struct zk_call *call,
                        const struct zk_reply *reply)
{
    engine->loader.must_repeat |= reply->result != RESULT_OK;
    /* A store of an earlier release lacks the newer folders. The next step creates them. */
    if (reply->result == RESULT_NO_NODE)
        engine->election.needs_folders = true;
    else if (reply->result != RESULT_OK && reply->result != RESULT_UNKNOWN)
        fail_load(engine, call, reply->result);
    return reply->result == RESULT_OK;
}

/* ---- Finding what to read ---- */

/* Adds @rest to the key that has been begun, if any, and ends it. */
static void end_key(struct loader *loader, const char *rest)
{
    g_string_append_len(loader->keys, rest, (gssize)strlen(rest) + 1);
}

static bool has_unread_keys(const struct loader *loader)
{
    return loader->keys && loader->next_key < loader->keys->len;
}

static void on_listed(struct engine *engine, const struct zk_call *call,
                      const struct zk_reply *reply)
{
    for (size_t i = 0; check_reply(engine, call, reply) && i < reply->n_children; i++) {
        g_string_append_c(g_string_append(engine->loader.keys, folder_name(call->detail)), '/');
        end_key(&engine->loader, reply->children[i]);
    }
}

/* Removes some ids from engine->stored, and returns whether that is now empty. */
static bool forget_some_ids(struct engine *engine)
{
    unsigned allowed = engine->config.ids_per_step;
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++) {
        GHashTableIter iter;
        g_hash_table_iter_init(&iter, engine->stored[folder]);
        while (g_hash_table_iter_next(&iter, NULL, NULL)) {
            if (allowed-- == 0)
                return false;
            g_hash_table_iter_remove(&iter);
        }
    }
    return true;
}

/* The old ids go first, over many steps if there are many, which adds a tenth to the time of the
 * reading. A master that has stepped down frees its cluster meanwhile. In a half-freed heap,
 * ZooKeeper's client would take four times as long over a listing. */
static void list_once_forgotten(struct engine *engine)
{
    engine->loader.is_forgetting = !forget_some_ids(engine);
    if (engine->loader.is_forgetting) {
        engine->loader.due_ms = engine->now_ms + 1;
        return;
    }
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++)
        engine_read(engine, CALL_LIST, engine_path(engine, "%s", folder_name(folder)), on_listed)
            ->detail = folder;
}

static void list_all(struct engine *engine)
{
    struct loader *loader = &engine->loader;
    g_clear_pointer(&loader->last_page, pb_free);
    g_clear_pointer(&loader->unreadable, g_hash_table_unref);
    loader->unreadable = string_set_new();
    loader->adds_to_earlier = false;
    list_once_forgotten(engine);
}

static void add_changed(struct loader *loader, const char *key)
{
    /* A later release may have folders that we do not know. */
    if (folder_of_key(key) < FOLDER_COUNT && g_hash_table_add(loader->changed, g_strdup(key)))
        end_key(loader, key);
}

static void add_changes(struct loader *loader, const Fs__JournalRecord *page)
{
    bool was_begun = page->page == loader->last_page->page;
    for (size_t i = was_begun ? loader->last_page->n_keys : 0; i < page->n_keys; i++)
        add_changed(loader, page->keys[i]);
}

static void on_page_read(struct engine *engine, const struct zk_call *call,
                         const struct zk_reply *reply)
{
    struct loader *loader = &engine->loader;
    g_autoptr(Fs__JournalRecord) page = journal_open_page(reply->data);
    if (page && loader->last_page && page->id == loader->page->id &&
        page->page == loader->page->page - (uint64_t)call->detail) {
        add_changes(loader, page);
        return;
    }
    loader->must_repeat = true;
    if (reply->result != RESULT_UNKNOWN)
        g_clear_pointer(&loader->last_page, pb_free); /* the ring has come round */
}

static void on_counted(struct engine *engine, const struct zk_call *call,
                       const struct zk_reply *reply)
{
    if (check_reply(engine, call, reply))
        engine->loader.counts[call->detail] = reply->n_children;
}

/* An operator may have repaired, added or removed a record, which no journal shows. */
static void look_for_changes_by_hand(struct engine *engine)
{
    g_autoptr(GList) keys = g_hash_table_get_keys(engine->loader.unreadable);
    for (const GList *at = keys; at; at = at->next)
        add_changed(&engine->loader, at->data);
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++)
        engine_read(engine, CALL_GET, engine_path(engine, "%s", folder_name(folder)), on_counted)
            ->detail = folder;
}

static void on_pages_listed(struct engine *engine, const struct zk_call *call,
                            const struct zk_reply *reply)
{
    g_hash_table_remove_all(engine->journal.stored_pages);
    for (size_t i = 0; check_reply(engine, call, reply) && i < reply->n_children; i++)
        string_set_add(engine->journal.stored_pages, reply->children[i]);
}

/* Takes over @page, the newest of the journal, which is NULL if there is none. */
static void begin_round(struct engine *engine, Fs__JournalRecord *page)
{
    struct loader *loader = &engine->loader;
    loader->page = page;
    loader->records = records_new();
    loader->keys = g_string_new(NULL);
    loader->is_last_round = engine->role == ROLE_LOADING;
    if (loader->is_last_round)
        engine_read(engine, CALL_LIST, engine_path(engine, "journal"), on_pages_listed);
    if (!journal_continues(loader->last_page, page)) {
        if (loader->adds_to_earlier)
            g_info("the journal has a gap, so all of the store is read again");
        list_all(engine);
        return;
    }
    loader->changed = string_set_new();
    for (uint64_t number = loader->last_page->page; number < page->page; number++)
        engine_read(engine, CALL_GET, journal_page_path(engine, number), on_page_read)->detail =
            (int)(page->page - number);
    add_changes(loader, page);
    if (loader->is_last_round)
        look_for_changes_by_hand(engine);
}

static void on_commit_read(struct engine *engine, const struct zk_call *call G_GNUC_UNUSED,
                           const struct zk_reply *reply)
{
    Fs__JournalRecord *page = journal_open_page(reply->data);
    if (page)
        begin_round(engine, page);
}

/* ---- Reading ---- */

static void request_more(struct engine *engine, unsigned most);

static void on_read(struct engine *engine, const struct zk_call *call, const struct zk_reply *reply)
{
    struct loader *loader = &engine->loader;
    const char *key = call->path + strlen(engine->root) + 1;
    const char *id = strchr(key, '/') + 1;
    if (reply->result == RESULT_UNKNOWN) {
        end_key(loader, key);
        return;
    }
    enum folder folder = folder_of_key(key);
    GBytes *value = NULL;
    if (reply->result == RESULT_NO_NODE) {
        g_hash_table_remove(engine->stored[folder], id);
    } else {
        /* A record whose ACL denies us access is passed on as empty, so it counts as unreadable. */
        value = reply->result == RESULT_OK ? g_bytes_ref(reply->data) : g_bytes_new(NULL, 0);
        string_set_add(engine->stored[folder], id);
        if (!loader->is_last_round && !record_is_whole(value, NULL))
            string_set_add(loader->unreadable, key);
    }
    records_add(loader->records, folder, id, value);

    /* A challenge may wait for our answer, and we can list it only when no read is in flight. */
    if (engine->role == ROLE_LOADING && !engine->election.needs_listing)
        request_more(engine, MAX_READS_IN_FLIGHT);
}

static void request_more(struct engine *engine, unsigned most)
{
    struct loader *loader = &engine->loader;
    while (has_unread_keys(loader) && engine->in_flight < most) {
        const char *key = loader->keys->str + loader->next_key;
        loader->next_key += strlen(key) + 1;
        engine_read(engine, CALL_GET, g_strconcat(engine->root, "/", key, NULL), on_read);
    }
}

/* ---- Rounds ---- */

static void pass_on_records(struct engine *engine)
{
    struct loader *loader = &engine->loader;
    if (loader->records->len == 0)
        return;
    g_autoptr(GPtrArray) records = g_steal_pointer(&loader->records);
    loader->records = records_new();
    engine_notify(engine, &(struct store_event){.kind = STORE_CHANGED,
                                                .records = records,
                                                .adds_to_earlier = loader->adds_to_earlier,
                                                .more_will_follow = has_unread_keys(loader)});
    loader->adds_to_earlier = true;
}

static bool counts_agree(const struct engine *engine)
{
    for (enum folder folder = 0; engine->loader.changed && folder < FOLDER_COUNT; folder++) {
        if (engine->loader.counts[folder] != g_hash_table_size(engine->stored[folder]))
            return false;
    }
    return true;
}

bool loader_step(struct engine *engine)
{
    struct loader *loader = &engine->loader;
    if (loader->must_repeat)
        abandon_round(loader);
    if (loader->is_forgetting) {
        if (engine->now_ms >= loader->due_ms)
            list_once_forgotten(engine);
        return false;
    }
    if (loader->records && !loader->is_last_round)
        pass_on_records(engine);
    if (has_unread_keys(loader)) {
        request_more(engine, engine->role == ROLE_LOADING ? MAX_READS_IN_FLIGHT : READS_BY_STANDBY);
        return false;
    }

    if (loader->records && loader->is_last_round) {
        if (counts_agree(engine))
            return true;
        g_info(
            "the store has changed in a way that no leader recorded, so all of it is read again");
        loader_clear(loader);
    } else if (loader->records) {
        pb_free(loader->last_page);
        loader->last_page = g_steal_pointer(&loader->page);
        abandon_round(loader);
    }

    if (engine->role == ROLE_LOADING) {
        begin_round(engine, journal_open_page(engine->election.last_commit));
        return false;
    }
    if (engine->now_ms >= loader->due_ms) {
        loader->due_ms = engine->now_ms + POLL_MS;
        engine_read(engine, CALL_GET, engine_path(engine, "commit"), on_commit_read);
    }
    return false;
}
