#include "ha/zookeeper/engine.h"

#include "ha/zookeeper/challenge.h"
#include "ha/zookeeper/committer.h"
#include "ha/zookeeper/journal.h"
#include "ha/zookeeper/leader_election.h"
#include "ha/zookeeper/loader.h"

enum {
    /* A lost reply comes before SESSION_DISCONNECTED, so a retry at once would only fail again. */
    PAUSE_AFTER_LOSS_MS = 5,

    /* An idle master reads a znode this often, so that it soon notices a silent ZooKeeper. */
    READS_PER_TIMEOUT = 5,
    STALLED_AFTER_READS = 3,
};

struct engine *engine_new(const struct engine_config *config, GQueue *calls)
{
    struct engine *engine = g_new(struct engine, 1);
    *engine = (struct engine){
        .config = *config,
        .root = g_strconcat(config->dir, ZK_ROOT_SUFFIX, NULL),
        .calls = calls,
    };
    engine->self = pb_copy(config->self);
    engine->self->answers_challenges = config->leader_timeout_ms > 0;
    election_init(&engine->election);
    challenges_init(&engine->challenges);
    journal_init(&engine->journal);
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++)
        engine->stored[folder] = string_set_new();
    return engine;
}

void engine_free(struct engine *engine)
{
    committer_clear(&engine->committer);
    loader_clear(&engine->loader);
    journal_clear(&engine->journal);
    for (enum folder folder = 0; folder < FOLDER_COUNT; folder++)
        g_hash_table_unref(engine->stored[folder]);
    challenges_clear(&engine->challenges);
    election_clear(&engine->election);
    g_queue_clear_full(engine->calls, (GDestroyNotify)zk_call_free);
    pb_free(engine->self);
    g_free(engine->root);
    g_free(engine);
}

/* Ends this attempt, and steps down if we lead. The next step joins the election again. */
static void start_over(struct engine *engine, const char *why)
{
    bool led = engine->role == ROLE_LEADING;
    if (engine->role != ROLE_NONE)
        g_info("giving up %s: %s", led ? "the lead" : "our election node", why);
    engine->attempt++;
    engine->failure = NULL;
    engine->role = ROLE_NONE;
    engine->stepping_down = false;
    engine->election.needs_listing = true;
    challenges_start_over(&engine->challenges);
    loader_clear(&engine->loader);
    committer_clear(&engine->committer);
    if (led)
        engine_notify(engine, &(struct store_event){.kind = STORE_DEPOSED});
}

static void become_leader(struct engine *engine)
{
    engine->role = ROLE_LEADING;
    committer_begin(engine);
    engine_notify(engine, &(struct store_event){.kind = STORE_ELECTED,
                                                .epoch = &engine->election.epoch,
                                                .records = engine->loader.records,
                                                .adds_to_earlier = engine->loader.adds_to_earlier,
                                                .last_leader = engine->election.last_leader,
                                                .loss = engine->election.loss});
    election_report_candidates(engine, false);
    loader_clear(&engine->loader);
}

static bool may_step(const struct engine *engine)
{
    return engine->connected && engine->in_flight == 0 && engine->resume_ms == 0 &&
           !engine->has_left;
}

/* The time at which ZooKeeper will have been silent for this many intervals between reads. */
static int64_t silent_at_ms(const struct engine *engine, int reads)
{
    int64_t timeout_ms = engine->config.leader_timeout_ms;
    return timeout_ms > 0 ? engine->answered_ms + reads * MAX(timeout_ms / READS_PER_TIMEOUT, 1)
                          : NEVER;
}

static void report_stall(struct engine *engine)
{
    if (engine->stalled == (engine->now_ms >= silent_at_ms(engine, STALLED_AFTER_READS)))
        return;
    engine->stalled = !engine->stalled;
    engine_notify(engine,
                  &(struct store_event){.kind = engine->stalled ? STORE_STALLED : STORE_RESUMED});
}

static void advance(struct engine *engine)
{
    report_stall(engine);
    if (engine->failure)
        start_over(engine, engine->failure);
    if (engine->now_ms >= engine->resume_ms)
        engine->resume_ms = 0;
    if (engine->role == ROLE_LEADING && engine->now_ms >= committer_expiry_ms(engine))
        start_over(engine, "no write has succeeded for a whole session timeout: ZooKeeper is out "
                           "of reach, or this process was paused");
    if (engine->stepping_down && engine->in_flight == 0)
        start_over(engine, engine->leaving ? "shutting down" : "asked to step down");

    if (!may_step(engine) || election_step(engine) || challenges_step(engine))
        return;
    const struct engine_hook *hook = engine->config.hook;
    if (engine->role == ROLE_STANDBY && hook)
        hook->stand_by(engine);
    if (engine->role == ROLE_STANDBY)
        loader_step(engine);
    if (engine->role == ROLE_LOADING && loader_step(engine) &&
        (!hook || hook->prepare(engine, engine->loader.records)))
        become_leader(engine);
    if (engine->role == ROLE_LEADING)
        committer_step(engine);
    if (engine->in_flight == 0 && engine->now_ms >= silent_at_ms(engine, 1))
        engine_read(engine, CALL_GET, engine_path(engine, "commit"), NULL);
}

void engine_on_session(struct engine *engine, int64_t now_ms, enum session_event event,
                       int64_t timeout_ms)
{
    engine->now_ms = now_ms;
    engine->election.needs_listing = true;
    if (event != SESSION_WATCH_FIRED) {
        /* The suspect may have lost its connection too, and needs time to get it back. */
        challenges_start_over(&engine->challenges);
        engine->connected = event == SESSION_CONNECTED;
        engine_notify(engine,
                      &(struct store_event){.kind = engine->connected ? STORE_CONNECTED
                                                                      : STORE_DISCONNECTED});
    }
    if (event == SESSION_CONNECTED)
        engine->session_timeout_ms = timeout_ms;
    if (event == SESSION_ENDED)
        start_over(engine, "the ZooKeeper session has ended");
    advance(engine);
}

void engine_on_reply(struct engine *engine, int64_t now_ms, struct zk_call *call,
                     const struct zk_reply *reply)
{
    engine->now_ms = now_ms;
    engine->in_flight--;
    if (reply->result == RESULT_UNKNOWN)
        engine->resume_ms = MAX(engine->resume_ms, now_ms + PAUSE_AFTER_LOSS_MS);
    else
        engine->answered_ms = now_ms;
    if (call->on_reply && call->attempt == engine->attempt)
        call->on_reply(engine, call, reply);
    zk_call_free(call);
    advance(engine);
}

void engine_on_request(struct engine *engine, int64_t now_ms, const struct store_request *request)
{
    engine->now_ms = now_ms;
    if (request->kind == STORE_EVICT)
        candidates_mark_dead(&engine->election.candidates, request->process_id);
    else if (request->kind == STORE_SUSPECT)
        challenges_set_suspicion(&engine->challenges, &request->suspicion);
    else if (engine->role == ROLE_LEADING && request->kind == STORE_STEP_DOWN)
        engine->stepping_down = true;
    else if (engine->role == ROLE_LEADING)
        engine->committer.records = g_ptr_array_ref(request->records);
    advance(engine);
}

void engine_on_time(struct engine *engine, int64_t now_ms)
{
    engine->now_ms = now_ms;
    advance(engine);
}

int64_t engine_deadline_ms(const struct engine *engine)
{
    if (engine->failure)
        return engine->now_ms;
    int64_t deadline_ms = engine->resume_ms != 0 ? engine->resume_ms : NEVER;
    if (!engine->stalled)
        deadline_ms = MIN(deadline_ms, silent_at_ms(engine, STALLED_AFTER_READS));
    if (may_step(engine))
        deadline_ms = MIN(deadline_ms, silent_at_ms(engine, 1));
    if (engine->config.hook && engine->role != ROLE_LEADING && may_step(engine))
        deadline_ms = MIN(deadline_ms, engine->config.hook->due_ms);
    if (engine->loader.is_forgetting && may_step(engine))
        deadline_ms = MIN(deadline_ms, engine->loader.due_ms);
    if (engine->role == ROLE_STANDBY && may_step(engine))
        return MIN(deadline_ms, MIN(engine->loader.due_ms, challenges_due_ms(engine)));
    if (engine->role != ROLE_LEADING)
        return deadline_ms;
    return MIN(deadline_ms,
               may_step(engine) ? committer_due_ms(engine) : committer_expiry_ms(engine));
}

bool engine_take_server_suspicion(struct engine *engine)
{
    bool suspected = engine->suspects_server;
    engine->suspects_server = false;
    return suspected;
}

void engine_leave(struct engine *engine, int64_t now_ms)
{
    engine->leaving = engine->stepping_down = true;
    engine_on_time(engine, now_ms);
}

bool engine_has_left(const struct engine *engine)
{
    return engine->has_left;
}
