#include "rig.h"

static void count_warning(const char *domain G_GNUC_UNUSED, GLogLevelFlags level,
                          const char *message, void *rig)
{
    if (level & G_LOG_LEVEL_CRITICAL)
        fail_msg("%s", message);
    ((struct rig *)rig)->warnings += (level & G_LOG_LEVEL_WARNING) != 0;
}

int rig_set_up(void **state)
{
    struct rig *rig = *state = g_new0(struct rig, 1);
    rig->now_ms = 1;
    rig->leader_timeout_ms = LEADER_TIMEOUT_MS;
    znodes_init(&rig->znodes);
    g_log_set_default_handler(count_warning, rig);
    return 0;
}

int rig_tear_down(void **state)
{
    struct rig *rig = *state;
    for (unsigned i = 0; i < rig->count; i++)
        engine_free(rig->masters[i].engine);
    znodes_clear(&rig->znodes);
    g_log_set_default_handler(g_log_default_handler, NULL);
    g_free(rig);
    return 0;
}

struct master *add_master(struct rig *rig, const char *address)
{
    assert_true(rig->count < G_N_ELEMENTS(rig->masters));
    struct master *master = &rig->masters[rig->count++];
    *master = (struct master){.rig = rig, .process_id = (uint64_t)rig->count << 32};
    struct engine_config config = {
        .dir = "/spark",
        .self = PB(Candidate, .process_id = master->process_id, .address = (char *)address),
        .batch_size = BATCH_SIZE,
        .journal_from = 3,
        .keys_per_page = 2,
        .ids_per_step = IDS_PER_STEP,
        .leader_timeout_ms = rig->leader_timeout_ms,
        .observer = observe(&master->seen),
        .hook = g_steal_pointer(&rig->hook),
    };
    master->engine = engine_new(&config, &master->calls);
    tell_session(master, SESSION_CONNECTED);
    return master;
}

static struct master *start(struct rig *rig, const char *events)
{
    g_autofree char *address = g_strdup_printf("m%u:7077", rig->count + 1);
    struct master *master = add_master(rig, address);
    run(rig);
    assert_events(master, events);
    return master;
}

struct master *start_leader(struct rig *rig)
{
    return start(rig, "elected");
}

struct master *start_standby(struct rig *rig)
{
    return start(rig, "");
}

/* Returns the index of the first op of @call whose path starts with @prefix, or -1. */
static int find_path(const struct zk_call *call, const char *prefix)
{
    if (!call->ops)
        return g_str_has_prefix(call->path, prefix) ? 0 : -1;
    for (unsigned i = 0; i < call->ops->len; i++) {
        if (g_str_has_prefix(((struct zk_op *)call->ops->pdata[i])->path, prefix))
            return (int)i;
    }
    return -1;
}

/* The reply borrows @names. */
static struct zk_reply apply(struct master *master, const struct zk_call *call, GPtrArray *names)
{
    struct rig *rig = master->rig;
    int denied = rig->denied ? find_path(call, rig->denied) : -1;
    if (denied >= 0)
        return (struct zk_reply){.result = RESULT_DENIED, .failed_op = denied};
    if (call->kind == CALL_MULTI)
        return znodes_multi(&rig->znodes, call->ops, master);
    const struct znode *znode = znodes_find(&rig->znodes, call->path);
    if (!znode)
        return (struct zk_reply){.result = RESULT_NO_NODE};
    master->record_reads += find_path(call, ROOT "/apps/") == 0 ||
                            find_path(call, ROOT "/workers/") == 0 ||
                            find_path(call, ROOT "/history/") == 0;
    if (call->kind == CALL_WATCH) {
        master->watching = true;
        master->changes_seen = znode->child_changes;
    }
    FOR_EACH_VALUE (struct znode, child, znode->children)
        g_ptr_array_add(names, (char *)child->name);
    return (struct zk_reply){.data = znode->data,
                             .version = znode->version,
                             .children = (char **)names->pdata,
                             .n_children = names->len};
}

static void answer(struct master *master, bool applied, bool replied)
{
    struct zk_call *call = g_queue_pop_head(&master->calls);
    assert_non_null(call);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    struct zk_reply lost = {.result = RESULT_UNKNOWN};
    struct zk_reply reply = applied ? apply(master, call, names) : lost;
    engine_on_reply(master->engine, master->rig->now_ms, call, replied ? &reply : &lost);
}

void lose_request(struct master *master)
{
    answer(master, false, false);
}

void lose_reply(struct master *master)
{
    answer(master, true, false);
}

void run_until_call(struct master *master, const char *path)
{
    while (!master->calls.head || find_path(master->calls.head->data, path) < 0)
        answer(master, true, true);
}

bool deliver(struct master *master)
{
    const struct znode *election = znodes_find(&master->rig->znodes, ROOT "/election");
    if (master->watching && election->child_changes != master->changes_seen) {
        master->watching = false;
        tell_session(master, SESSION_WATCH_FIRED);
    } else if (master->calls.length > 0) {
        answer(master, true, true);
    } else {
        return false;
    }
    return true;
}

void run(struct rig *rig)
{
    for (unsigned rounds = 0, busy = 1; busy > 0; rounds++) {
        if (rounds == 10000)
            fail_msg("an engine makes calls without a pause");
        busy = 0;
        for (unsigned i = 0; i < rig->count; i++)
            busy += !rig->masters[i].cut_off && deliver(&rig->masters[i]);
    }
}

void pass_time(struct rig *rig, int64_t ms)
{
    run(rig);
    for (; ms > 0; ms--) {
        rig->now_ms++;
        for (unsigned i = 0; i < rig->count; i++) {
            if (engine_deadline_ms(rig->masters[i].engine) <= rig->now_ms)
                engine_on_time(rig->masters[i].engine, rig->now_ms);
        }
        run(rig);
    }
}

void tell_session(struct master *master, enum session_event event)
{
    engine_on_session(master->engine, master->rig->now_ms, event, TIMEOUT_MS);
}

void request(struct master *master, struct store_request request)
{
    engine_on_request(master->engine, master->rig->now_ms, &request);
}

void commit(struct master *master, const char *records)
{
    g_autoptr(GPtrArray) parsed = parse_records(records);
    request(master, (struct store_request){.kind = STORE_COMMIT, .records = parsed});
}

void expire(struct master *master)
{
    master->cut_off = true;
    znodes_delete_ephemerals(&master->rig->znodes, master);
}

void change_znode(struct rig *rig, enum zk_op_kind kind, const char *path)
{
    g_autoptr(GPtrArray) ops = zk_ops_new();
    zk_ops_add(ops, kind, g_strdup(path), ANY_VERSION, NULL);
    assert_int_equal(znodes_multi(&rig->znodes, ops, NULL).result, RESULT_OK);
}

unsigned election_nodes(const struct rig *rig)
{
    return znodes_find(&rig->znodes, ROOT "/election")->children->len;
}

int32_t version_of(const struct rig *rig, const char *path)
{
    const struct znode *znode = znodes_find(&rig->znodes, path);
    return znode ? znode->version : -1;
}
