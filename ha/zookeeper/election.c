/* Stands in line, clears it of the dead, and claims the epoch when our node comes first. */
#include "ha/zookeeper/parts.h"

enum {
    MAX_STRAYS = 8
};

void election_init(struct election *election)
{
    *election = (struct election){.strays = g_ptr_array_new_with_free_func(pb_free)};
    line_init(&election->line);
}

void election_clear(struct election *election)
{
    g_ptr_array_unref(election->strays);
    line_clear(&election->line);
}

static const struct place *own_place(const struct engine *engine)
{
    return line_find(&engine->election.line, engine->config.self->process_id, engine->attempt);
}

static char *place_path(const struct engine *engine, const struct place *place)
{
    return engine_path(engine, "election/%s", place->name);
}

static void check_own_place(const struct engine *engine, GPtrArray *ops)
{
    zk_ops_add(ops, OP_CHECK, place_path(engine, own_place(engine)), ANY_VERSION, NULL);
}

void election_add_fence(const struct engine *engine, GPtrArray *ops)
{
    check_own_place(engine, ops);
    zk_ops_add(ops, OP_CHECK, engine_path(engine, "epoch"), (int32_t)engine->election.epoch.counter,
               NULL);
}

/* Handles the failures that every step has in common. Returns whether there was one. */
static bool failed(struct engine *engine, const struct zk_call *call, const struct zk_reply *reply)
{
    if (reply->result == RESULT_OK)
        return false;
    engine->election.line_is_stale = true;
    if (reply->result == RESULT_DENIED || reply->result == RESULT_NOT_EMPTY) {
        const struct zk_op *op = call->ops ? call->ops->pdata[reply->failed_op] : NULL;
        engine_back_off(engine, op ? "write" : "read", op ? op->path : call->path, reply->result);
    }
    return true;
}

/* ---- Folders ---- */

static void on_folder_made(struct engine *engine, const struct zk_call *call,
                           const struct zk_reply *reply)
{
    /* Whoever owns the parents may have made them for us, and closed them to us. */
    const struct zk_op *op = call->ops->pdata[0];
    if (strlen(op->path) >= strlen(engine->root))
        failed(engine, call, reply);
}

static void make_folder(struct engine *engine, char *path)
{
    GPtrArray *ops = zk_ops_new();
    zk_ops_add(ops, OP_CREATE, path, ANY_VERSION, NULL);
    engine_write(engine, ops, on_folder_made);
}

static void on_last_folder_made(struct engine *engine, const struct zk_call *call,
                                const struct zk_reply *reply)
{
    if (reply->result == RESULT_NO_NODE)
        engine_back_off(engine, "create", call->path, RESULT_DENIED);
}

static void make_folders(struct engine *engine)
{
    engine->election.needs_folders = false;
    for (const char *slash = engine->root; (slash = strchr(slash + 1, '/'));)
        make_folder(engine, g_strndup(engine->root, slash - engine->root));
    make_folder(engine, g_strdup(engine->root));
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++)
        make_folder(engine, engine_path(engine, "%s", folder_name(folder)));
    make_folder(engine, engine_path(engine, "epoch"));
    make_folder(engine, engine_path(engine, "commit"));
    make_folder(engine, engine_path(engine, "election"));
    engine_read(engine, CALL_GET, engine_path(engine, "election"), on_last_folder_made);
}

/* ---- Standing ---- */

static void on_stood(struct engine *engine, const struct zk_call *call,
                     const struct zk_reply *reply)
{
    engine->election.line_is_stale = true;
    if (!failed(engine, call, reply)) {
        engine->role = ROLE_IN_LINE;
        return;
    }
    engine->election.needs_folders = reply->result == RESULT_NO_NODE;
    engine_start_over(engine, zk_result_text(reply->result));
}

static void stand(struct engine *engine)
{
    g_autofree char *prefix = line_node_prefix(engine->config.self, engine->attempt);
    GPtrArray *ops = zk_ops_new();
    zk_ops_add(ops, OP_CREATE_IN_LINE, engine_path(engine, "election/%s", prefix), ANY_VERSION,
               NULL);
    engine_write(engine, ops, on_stood);
}

/* ---- Watching the line ---- */

static void forget_accounted_strays(struct election *election)
{
    for (unsigned i = election->strays->len; i-- > 0;) {
        if (i + MAX_STRAYS < election->strays->len ||
            line_accounts_for(&election->line, election->strays->pdata[i]))
            g_ptr_array_remove_index(election->strays, i);
    }
}

void election_report_line(struct engine *engine, bool newcomer)
{
    struct election *election = &engine->election;
    const struct place *own = own_place(engine);
    g_autoptr(GPtrArray) ahead = g_ptr_array_new();
    g_autoptr(GPtrArray) line = g_ptr_array_new();
    FOR_EACH_VALUE (struct place, place, election->line.places) {
        if (place != own && place->candidate->process_id == engine->config.self->process_id)
            continue;
        if (place == own)
            g_ptr_array_extend(ahead, line, NULL, NULL);
        g_ptr_array_add(line, place->candidate);
    }
    forget_accounted_strays(election);
    engine_notify(engine, &(struct store_event){.kind = STORE_CANDIDATES_CHANGED,
                                                .candidates = line,
                                                .ahead = ahead,
                                                .newcomer = newcomer,
                                                .old_leader_missing = election->strays->len > 0});
}

/* We listen on our address, so whoever stood under it before us is dead. */
static void condemn_predecessors(struct engine *engine)
{
    const Fs__Candidate *self = engine->config.self;
    FOR_EACH_VALUE (struct place, place, engine->election.line.places) {
        if (place->candidate->process_id != self->process_id &&
            g_str_equal(place->candidate->address, self->address))
            line_condemn(&engine->election.line, place->candidate->process_id);
    }
}

static void on_line_listed(struct engine *engine, const struct zk_call *call,
                           const struct zk_reply *reply)
{
    struct election *election = &engine->election;
    if (reply->result != RESULT_NO_NODE && failed(engine, call, reply))
        return;
    bool newcomer = line_update(&election->line, reply->children, reply->n_children,
                                engine->config.self->process_id);
    if (engine->role == ROLE_OUTSIDE)
        return;
    if (!own_place(engine)) {
        engine_start_over(engine, "our node has been removed");
        return;
    }
    if (!election->has_looked) {
        g_info("standing for election as number %u in line", election->line.places->len);
        condemn_predecessors(engine);
    }
    election->has_looked = true;
    election_report_line(engine, newcomer);
}

static void on_line_cleared(struct engine *engine, const struct zk_call *call,
                            const struct zk_reply *reply)
{
    engine->election.line_is_stale = true;
    failed(engine, call, reply);
}

/* Removes the nodes of our earlier attempts and, while our own stands, those of the dead. */
static bool clear_line(struct engine *engine)
{
    const struct line *line = &engine->election.line;
    const struct place *own = own_place(engine);
    g_autoptr(GPtrArray) ops = zk_ops_new();
    if (own)
        check_own_place(engine, ops);
    unsigned checks = ops->len;
    FOR_EACH_VALUE (struct place, place, line->places) {
        bool ours = place->candidate->process_id == engine->config.self->process_id;
        if (ours ? place == own : !own || !line_is_condemned(line, place))
            continue;
        if (!ours)
            g_info("evicting the master at %s", place->candidate->address);
        zk_ops_add(ops, OP_DELETE, place_path(engine, place), ANY_VERSION, NULL);
    }
    if (ops->len == checks)
        return false;
    engine_write(engine, g_steal_pointer(&ops), on_line_cleared);
    return true;
}

/* ---- Claiming ---- */

/* A claim whose reply is lost is simply made again. That skips an epoch, which harms nobody. */
static void on_claimed(struct engine *engine, const struct zk_call *call,
                       const struct zk_reply *reply)
{
    if (!failed(engine, call, reply))
        engine->role = ROLE_LOADING;
    engine->election.needs_folders = reply->result == RESULT_NO_NODE;
}

static void inherit(struct engine *engine, GBytes *stored)
{
    struct election *election = &engine->election;
    g_autoptr(Fs__EpochRecord) last = RECORD_OPEN(EpochRecord, stored, NULL);
    /* A store without an id is new, and gets one that no other has had. */
    election->epoch =
        *PB(Epoch, .store = last ? last->store : engine->config.self->process_id + engine->attempt);
    g_ptr_array_set_size(election->strays, 0);
    if (!last)
        return;
    for (size_t i = 0; i < last->n_strays; i++)
        g_ptr_array_add(election->strays, pb_copy(last->strays[i]));
    g_ptr_array_add(election->strays, pb_copy(last->leader));
    forget_accounted_strays(election);
}

static void on_epoch_read(struct engine *engine, const struct zk_call *call,
                          const struct zk_reply *reply)
{
    struct election *election = &engine->election;
    election->needs_folders = reply->result == RESULT_NO_NODE;
    if (failed(engine, call, reply))
        return;
    inherit(engine, reply->data);
    election->epoch.counter = (uint32_t)reply->version + 1;
    g_autoptr(GBytes) record = pb_pack(RECORD(EpochRecord, .store = election->epoch.store,
                                              .leader = (Fs__Candidate *)engine->config.self,
                                              PB_ARRAY(strays, election->strays)));
    GPtrArray *ops = zk_ops_new();
    check_own_place(engine, ops);
    zk_ops_add(ops, OP_SET, engine_path(engine, "epoch"), reply->version, record);
    /* Made anew, so that its 32-bit version has to last one term only. */
    zk_ops_add(ops, OP_DELETE, engine_path(engine, "commit"), ANY_VERSION, NULL);
    zk_ops_add(ops, OP_CREATE, engine_path(engine, "commit"), ANY_VERSION, NULL);
    engine_write(engine, ops, on_claimed);
}

bool election_step(struct engine *engine)
{
    struct election *election = &engine->election;
    if (election->needs_folders && !engine->leaving) {
        make_folders(engine);
    } else if (engine->role == ROLE_OUTSIDE && !engine->leaving) {
        stand(engine);
    } else if (election->line_is_stale) {
        election->line_is_stale = false;
        engine_read(engine, CALL_WATCH, engine_path(engine, "election"), on_line_listed);
    } else if (clear_line(engine)) {
        return true;
    } else if (engine->leaving) {
        engine->has_left = true;
    } else if (engine->role == ROLE_IN_LINE &&
               election->line.places->pdata[0] == own_place(engine)) {
        engine_read(engine, CALL_GET, engine_path(engine, "epoch"), on_epoch_read);
    } else {
        return false;
    }
    return true;
}
