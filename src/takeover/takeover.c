#include "takeover/takeover.h"

#include "ha/zookeeper/leader_election.h"
#include "ha/zookeeper/loader.h"
#include "takeover/import_report.h"
#include "takeover/latch.h"
#include "takeover/page_reader.h"
#include "takeover/spark_records.h"

enum {
    LATCH_POLL_MS = 250,
    PAGES_POLL_MS = 10,
    HOLD_BACK_MS = 1000,
    READS_PER_STEP = 256,
    OP_OVERHEAD = 64, /* bytes on the wire, beside the path and the data */
};

enum phase {
    PHASE_UNCHECKED, /* we have not read the barrier since we claimed the epoch */
    PHASE_READING,
    PHASE_WRITING,
    PHASE_HOLDING_BACK, /* only without the setting */
    PHASE_DONE,
};

/* Spark's cluster, as far as it has been read. */
struct reading {
    struct import *import; /* NULL until the records are listed */
    GQueue names;          /* of the znodes yet to be read */
    struct page_reader *pages;
    bool failed;
};

/* One look at the election and at both stores. */
struct survey {
    bool requested;
    bool failed;
    bool lacks_latch;
    bool store_is_used; /* a master of ours has given out an id */
    bool spark_has_records;
};

struct takeover {
    struct engine_hook hook;
    struct loop *loop;
    const struct settings *settings;
    char *latch_path;
    char *barrier_path;
    char *records_path;
    bool has_looked; /* at Spark's cluster, to warn of what would go wrong */
    char *logged;    /* what we last said that we wait for */

    /* These last for one attempt of the engine's. */
    uint32_t attempt;
    struct latch latch;
    struct survey survey;
    int64_t survey_due_ms;
    struct reading reading;
    enum phase phase;
    GPtrArray *ops; /* that store the import */
    unsigned ops_sent;
};

static struct takeover *takeover_of(const struct engine *engine)
{
    return (struct takeover *)engine->config.hook;
}

/* ---- Reading Spark's cluster ---- */

static void reading_clear(struct reading *reading)
{
    g_clear_pointer(&reading->pages, page_reader_free);
    g_clear_pointer(&reading->import, import_free);
    g_queue_clear_full(&reading->names, g_free);
    reading->failed = false;
}

/* Whether @reply says what is at its path, or that nothing is. */
static bool is_answer(struct engine *engine, const struct zk_call *call,
                      const struct zk_reply *reply)
{
    if (reply->result == RESULT_DENIED)
        engine_back_off(engine, "read", call->path, reply->result);
    return reply->result == RESULT_OK || reply->result == RESULT_NO_NODE;
}

static void on_records_listed(struct engine *engine, const struct zk_call *call,
                              const struct zk_reply *reply)
{
    struct takeover *self = takeover_of(engine);
    if (!is_answer(engine, call, reply))
        return;
    self->reading.import = import_new(self->settings);
    for (size_t i = 0; i < reply->n_children; i++)
        g_queue_push_tail(&self->reading.names, g_strdup(reply->children[i]));
}

static void on_record_read(struct engine *engine, const struct zk_call *call,
                           const struct zk_reply *reply)
{
    struct reading *reading = &takeover_of(engine)->reading;
    if (reply->result == RESULT_UNKNOWN)
        reading->failed = true;
    else if (reply->result != RESULT_NO_NODE)
        import_add_record(reading->import, strrchr(call->path, '/') + 1, reply->data);
}

/* Takes the next step, and returns whether the import is finished. */
static bool read_spark_cluster(struct engine *engine, struct takeover *self)
{
    struct reading *reading = &self->reading;
    if (reading->failed)
        reading_clear(reading);
    if (!reading->import)
        engine_read(engine, CALL_LIST, g_strdup(self->records_path), on_records_listed);
    while (reading->names.length > 0 && engine->in_flight < READS_PER_STEP) {
        g_autofree char *name = g_queue_pop_head(&reading->names);
        engine_read(engine, CALL_GET, g_strconcat(self->records_path, "/", name, NULL),
                    on_record_read);
    }
    if (engine->in_flight > 0)
        return false;

    if (!reading->pages)
        reading->pages = page_reader_new(self->loop, reading->import);
    if (page_reader_advance(reading->pages))
        return true;
    self->hook.due_ms = engine->now_ms + PAGES_POLL_MS;
    return false;
}

static void report(const struct import *import, const char *what)
{
    import_log_warnings(import);
    g_autofree char *count = import_count(import);
    g_info("%s %s from Spark", what, count);
}

/* ---- Standing in Spark's election ---- */

static void on_latch_listed(struct engine *engine, const struct zk_call *call,
                            const struct zk_reply *reply)
{
    struct takeover *self = takeover_of(engine);
    self->survey.failed |= !is_answer(engine, call, reply);
    self->survey.lacks_latch = reply->result == RESULT_NO_NODE;
    latch_update(&self->latch, reply->children, reply->n_children, engine->self->process_id);
    self->hook.may_lead = self->latch.has_barrier;
}

static void on_ids_read(struct engine *engine, const struct zk_call *call,
                        const struct zk_reply *reply)
{
    struct survey *survey = &takeover_of(engine)->survey;
    survey->failed |= !is_answer(engine, call, reply);
    survey->store_is_used = reply->result == RESULT_OK;
}

static void on_records_counted(struct engine *engine, const struct zk_call *call,
                               const struct zk_reply *reply)
{
    struct survey *survey = &takeover_of(engine)->survey;
    survey->failed |= !is_answer(engine, call, reply);
    survey->spark_has_records = reply->n_children > 0;
}

/* The latch is listed first: if it shows that no master of Spark's leads, the rest stays true. */
static void request_survey(struct engine *engine, struct takeover *self)
{
    self->survey = (struct survey){.requested = true};
    engine_read(engine, CALL_LIST, g_strdup(self->latch_path), on_latch_listed);
    engine_read(engine, CALL_GET, engine_path(engine, "%s/" IDS_RECORD_ID, folder_name(FOLDER_IDS)),
                on_ids_read);
    engine_read(engine, CALL_LIST, g_strdup(self->records_path), on_records_counted);
}

/* Whatever the outcome, the next survey shows it. */
static void on_latch_changed(struct engine *engine, const struct zk_call *call,
                             const struct zk_reply *reply)
{
    takeover_of(engine)->survey_due_ms = 0;
    if (reply->result != RESULT_DENIED)
        return;
    const struct zk_op *op = call->ops->pdata[reply->failed_op];
    engine_back_off(engine, "write", op->path, reply->result);
}

/* Spark's masters watch the node before their own, and have no credentials. */
static void add_latch_op(const struct takeover *self, GPtrArray *ops, enum zk_op_kind kind,
                         const char *name)
{
    zk_ops_add(ops, kind, g_build_path("/", self->latch_path, name, NULL), ANY_VERSION, NULL);
    ((struct zk_op *)ops->pdata[ops->len - 1])->open_to_all = true;
}

/* Takes over @line. */
static void log_if_new(struct takeover *self, GLogLevelFlags level, char *line)
{
    if (g_strcmp0(line, self->logged) != 0)
        g_log(G_LOG_DOMAIN, level, "%s", line);
    g_free(self->logged);
    self->logged = line;
}

static void act_on_survey(struct engine *engine, struct takeover *self)
{
    const struct latch *latch = &self->latch;
    const char *dir = self->settings->zookeeper_dir;
    g_autoptr(GPtrArray) ops = zk_ops_new();
    if (self->survey.store_is_used && self->survey.spark_has_records) {
        log_if_new(self, G_LOG_LEVEL_WARNING,
                   g_strdup_printf("this master will not lead: " TWO_CLUSTERS_FORMAT, dir, dir));
        if (latch->own)
            add_latch_op(self, ops, OP_DELETE, latch->own);
    } else if (self->survey.lacks_latch) {
        add_latch_op(self, ops, OP_CREATE, NULL);
    } else if (!latch->own) {
        g_autofree char *prefix = latch_node_prefix(engine->self->process_id);
        add_latch_op(self, ops, OP_CREATE_EPHEMERAL_SEQUENTIAL, prefix);
    } else if (latch->first_of_ours) {
        /* While that node exists it is the first, so no master of Spark's leads. */
        add_latch_op(self, ops, OP_CHECK, latch->first_of_ours);
        add_latch_op(self, ops, OP_CREATE, LATCH_BARRIER);
    } else {
        log_if_new(self, G_LOG_LEVEL_INFO,
                   g_strdup_printf("waiting in Spark's election; masters of Spark's in it: %u",
                                   latch->spark_masters));
    }
    if (ops->len > 0)
        engine_write(engine, g_steal_pointer(&ops), on_latch_changed);
}

static void forget_attempt(struct takeover *self)
{
    latch_clear(&self->latch);
    reading_clear(&self->reading);
    g_clear_pointer(&self->ops, g_ptr_array_unref);
    self->survey = (struct survey){0};
    self->phase = PHASE_UNCHECKED;
}

static struct takeover *begin_step(const struct engine *engine)
{
    struct takeover *self = takeover_of(engine);
    if (self->attempt != engine->attempt)
        forget_attempt(self);
    self->attempt = engine->attempt;
    self->hook.due_ms = NEVER;
    return self;
}

static void stand_by(struct engine *engine)
{
    struct takeover *self = begin_step(engine);
    if (self->hook.may_lead)
        return;
    if (self->survey.requested && !self->survey.failed) {
        if (!self->has_looked && self->latch.spark_masters > 0) {
            if (!read_spark_cluster(engine, self))
                return;
            report(self->reading.import, "this master would take over");
            reading_clear(&self->reading);
            self->has_looked = true;
        }
        self->survey_due_ms = engine->now_ms + LATCH_POLL_MS;
        act_on_survey(engine, self);
    }
    self->survey.requested = false;
    if (engine->now_ms >= self->survey_due_ms)
        request_survey(engine, self);
    else
        self->hook.due_ms = self->survey_due_ms;
}

/* ---- Storing the import ---- */

static void on_barrier_read(struct engine *engine, const struct zk_call *call,
                            const struct zk_reply *reply)
{
    struct takeover *self = takeover_of(engine);
    if (!is_answer(engine, call, reply))
        return;
    if (reply->result == RESULT_OK) {
        self->phase = reply->version == 0 ? PHASE_READING : PHASE_DONE;
        return;
    }
    self->hook.may_lead = false;
    engine->failure = "the barrier in Spark's election has been deleted";
}

static void add_record_op(const struct engine *engine, GPtrArray *ops, enum zk_op_kind kind,
                          const struct record *record)
{
    zk_ops_add(ops, kind, engine_path(engine, "%s/%s", folder_name(record->folder), record->id),
               ANY_VERSION, kind == OP_CREATE ? record->value : NULL);
}

/* A store that has given out an id is left as it is: the survey found that Spark had nothing then.
 * Any other holds at most some workers, or a part of an import. */
static void plan_writes(const struct engine *engine, struct takeover *self, const GPtrArray *stored)
{
    self->ops = zk_ops_new();
    self->ops_sent = 0;
    if (!engine_has_ids(engine)) {
        report(self->reading.import, "taking over");
        g_autoptr(GPtrArray) records = import_to_records(self->reading.import, clock_now().wall_ms);
        FOR_EACH_VALUE (struct record, record, stored)
            add_record_op(engine, self->ops, OP_DELETE, record);
        FOR_EACH_VALUE (struct record, record, records)
            add_record_op(engine, self->ops, OP_CREATE, record);
    }
    zk_ops_add(self->ops, OP_SET, g_strdup(self->barrier_path), 0, NULL);
    reading_clear(&self->reading);
    self->phase = PHASE_WRITING;
}

static void on_written(struct engine *engine, const struct zk_call *call,
                       const struct zk_reply *reply)
{
    struct takeover *self = takeover_of(engine);
    if (reply->result != RESULT_OK) {
        const struct zk_op *op = call->ops->pdata[reply->failed_op];
        if (reply->result != RESULT_UNKNOWN)
            engine_back_off(engine, "write", op->path, reply->result);
        engine->failure = "the takeover was interrupted, and will be repeated";
    } else if (self->ops_sent == self->ops->len) {
        g_info("the takeover is stored, and no master of Spark's can lead while %s exists",
               self->barrier_path);
        g_clear_pointer(&self->ops, g_ptr_array_unref);
        self->phase = PHASE_DONE;
        loader_clear(&engine->loader);
    }
}

static void write_batch(struct engine *engine, struct takeover *self)
{
    GPtrArray *batch = zk_ops_new();
    election_add_fence(engine, batch);
    for (size_t size = 0; self->ops_sent < self->ops->len; self->ops_sent++) {
        const struct zk_op *op = self->ops->pdata[self->ops_sent];
        size += OP_OVERHEAD + strlen(op->path) + (op->data ? g_bytes_get_size(op->data) : 0);
        if (size > engine->config.batch_size && batch->len > FENCE_OPS)
            break;
        zk_ops_add(batch, op->kind, g_strdup(op->path), op->version, op->data);
    }
    engine_write(engine, batch, on_written);
}

static bool prepare(struct engine *engine, const GPtrArray *stored)
{
    struct takeover *self = begin_step(engine);
    if (self->phase == PHASE_UNCHECKED)
        engine_read(engine, CALL_GET, g_strdup(self->barrier_path), on_barrier_read);
    if (self->phase == PHASE_READING &&
        (engine_has_ids(engine) || read_spark_cluster(engine, self)))
        plan_writes(engine, self, stored);
    if (self->phase == PHASE_WRITING)
        write_batch(engine, self);
    return self->phase == PHASE_DONE;
}

/* ---- Without the setting ---- */

static void warn_of_spark_masters(struct engine *engine, const struct zk_call *call,
                                  const struct zk_reply *reply)
{
    struct latch *latch = &takeover_of(engine)->latch;
    latch_update(latch, reply->children, reply->n_children, engine->self->process_id);
    if (latch->spark_masters > 0 && !latch->has_barrier)
        g_warning("Spark's masters stand in %s, so each kind has a leader of its own: stop one "
                  "kind, or give it another spark.deploy.zookeeper.dir",
                  call->path);
}

static void hold_back(struct engine *engine, const char *why)
{
    struct takeover *self = takeover_of(engine);
    log_if_new(self, G_LOG_LEVEL_WARNING,
               g_strdup_printf("this master will not lead while %s: set "
                               "spark.firesteel.takeOverFromSpark=true, or give it another "
                               "spark.deploy.zookeeper.dir than %s",
                               why, self->settings->zookeeper_dir));
    self->phase = PHASE_HOLDING_BACK;
    self->survey_due_ms = engine->now_ms + HOLD_BACK_MS;
}

static void on_barrier_checked(struct engine *engine, const struct zk_call *call G_GNUC_UNUSED,
                               const struct zk_reply *reply)
{
    if (reply->result == RESULT_OK && reply->version == 0)
        hold_back(engine, "a takeover from Spark is unfinished");
    else if (reply->result != RESULT_UNKNOWN)
        takeover_of(engine)->phase = PHASE_DONE;
}

static void on_latch_checked(struct engine *engine, const struct zk_call *call G_GNUC_UNUSED,
                             const struct zk_reply *reply)
{
    struct takeover *self = takeover_of(engine);
    latch_update(&self->latch, reply->children, reply->n_children, engine->self->process_id);
    if (self->latch.has_barrier)
        engine_read(engine, CALL_GET, g_strdup(self->barrier_path), on_barrier_checked);
    else if (reply->n_children > 0)
        hold_back(engine, "other masters stand in Spark's election");
    else if (reply->result != RESULT_UNKNOWN)
        self->phase = PHASE_DONE;
}

/* A leader with a new store would tell Spark's workers to kill all that they run, and its first id
 * would rule out the import. A store that is in use is led whatever Spark does. */
static bool prepare_without_setting(struct engine *engine, const GPtrArray *stored G_GNUC_UNUSED)
{
    struct takeover *self = begin_step(engine);
    if (engine_has_ids(engine)) {
        if (!self->has_looked)
            engine_read(engine, CALL_LIST, g_strdup(self->latch_path), warn_of_spark_masters);
        self->has_looked = true;
        return true;
    }
    if (self->phase == PHASE_DONE)
        return true;
    if (self->phase == PHASE_HOLDING_BACK) {
        if (engine->now_ms < self->survey_due_ms) {
            self->hook.due_ms = self->survey_due_ms;
            return false;
        }
        if (engine->election.candidates.nodes->len > 1) {
            engine->failure = "another master may be able to take over from Spark";
            return false;
        }
    }
    engine_read(engine, CALL_LIST, g_strdup(self->latch_path), on_latch_checked);
    return false;
}

static void stand_by_without_setting(struct engine *engine)
{
    begin_step(engine);
}

struct engine_hook *takeover_new(struct loop *loop, const struct settings *settings)
{
    const char *dir = settings->zookeeper_dir;
    struct takeover *self = g_new(struct takeover, 1);
    *self = (struct takeover){
        .hook = settings->take_over_from_spark
                    ? (struct engine_hook){stand_by, prepare, NEVER, .may_lead = false}
                    : (struct engine_hook){stand_by_without_setting, prepare_without_setting, NEVER,
                                           .may_lead = true},
        .loop = loop,
        .settings = settings,
        .latch_path = g_strconcat(dir, LATCH_FOLDER, NULL),
        .barrier_path = g_strconcat(dir, LATCH_FOLDER "/" LATCH_BARRIER, NULL),
        .records_path = g_strconcat(dir, SPARK_RECORDS_FOLDER, NULL),
    };
    return &self->hook;
}

void takeover_free(struct engine_hook *hook)
{
    struct takeover *self = (struct takeover *)hook;
    forget_attempt(self);
    g_free(self->logged);
    g_free(self->records_path);
    g_free(self->barrier_path);
    g_free(self->latch_path);
    g_free(self);
}
