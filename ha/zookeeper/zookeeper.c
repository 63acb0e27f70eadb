/* Joins the engine, which decides, to the session, which calls. Both call back from deep inside
 * themselves, so what each wants of the other waits for a turn of its own on the loop. */
#include "ha/zookeeper/zookeeper.h"

#include "ha/zookeeper/engine.h"
#include "ha/zookeeper/session.h"

enum {
    /* Well under ZooKeeper's limit, and large enough to reach its full speed. */
    BATCH_SIZE = 256 << 10,
    /* Fewer records than this load in a few milliseconds. */
    CACHE_FROM = 100,
};

struct zookeeper {
    struct persistence_engine ha;
    struct store_observer observer;
    struct engine *engine;
    struct zk_session *session;
    GQueue requests; /* for the engine */
    GQueue calls;    /* for the session */
    struct event *turn;
    bool asked_to_leave;
    bool closing;
};

static void take_turn_soon(struct zookeeper *zookeeper)
{
    event_active(zookeeper->turn, 0, 0);
}

static void take_turn(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct zookeeper *zookeeper = data;
    int64_t now_ms = clock_now().steady_ms;
    struct store_request *request;
    while ((request = g_queue_pop_head(&zookeeper->requests))) {
        engine_on_request(zookeeper->engine, now_ms, request);
        store_request_free(request);
    }
    if (zookeeper->asked_to_leave)
        engine_leave(zookeeper->engine, now_ms);
    zookeeper->asked_to_leave = false;
    engine_on_time(zookeeper->engine, now_ms);

    /* Setting a timer undoes take_turn_soon(), so it comes before all that may call that. */
    alarm_at(zookeeper->turn, engine_deadline_ms(zookeeper->engine));
    if (!g_queue_is_empty(&zookeeper->requests))
        take_turn_soon(zookeeper);
    zk_session_call(zookeeper->session, &zookeeper->calls);
    if (engine_take_server_suspicion(zookeeper->engine))
        zk_session_move(zookeeper->session);
    if (engine_has_left(zookeeper->engine))
        zookeeper->observer.on_left(zookeeper->observer.context);
}

static void on_session_event(void *context, enum session_event event, int64_t timeout_ms)
{
    struct zookeeper *zookeeper = context;
    if (zookeeper->closing)
        return;
    engine_on_session(zookeeper->engine, clock_now().steady_ms, event, timeout_ms);
    take_turn_soon(zookeeper);
}

static void on_reply(void *context, struct zk_call *call, const struct zk_reply *reply)
{
    struct zookeeper *zookeeper = context;
    if (zookeeper->closing) {
        zk_call_free(call);
        return;
    }
    engine_on_reply(zookeeper->engine, clock_now().steady_ms, call, reply);
    take_turn_soon(zookeeper);
}

static void submit(struct persistence_engine *self, GQueue *requests)
{
    struct zookeeper *zookeeper = (struct zookeeper *)self;
    while (!g_queue_is_empty(requests)) {
        g_queue_push_tail(&zookeeper->requests, g_queue_pop_head(requests));
        take_turn_soon(zookeeper);
    }
}

static void leave(struct persistence_engine *self)
{
    struct zookeeper *zookeeper = (struct zookeeper *)self;
    zookeeper->asked_to_leave = true;
    take_turn_soon(zookeeper);
}

static void zookeeper_free(struct persistence_engine *self)
{
    struct zookeeper *zookeeper = (struct zookeeper *)self;
    zookeeper->closing = true;
    zk_session_free(zookeeper->session);
    engine_free(zookeeper->engine);
    g_queue_clear_full(&zookeeper->requests, (GDestroyNotify)store_request_free);
    event_free(zookeeper->turn);
    g_free(zookeeper);
}

struct persistence_engine *zk_engine_open(struct loop *loop, const struct settings *settings,
                                          const Fs__Candidate *self, struct store_observer observer)
{
    struct zookeeper *zookeeper = g_new(struct zookeeper, 1);
    *zookeeper = (struct zookeeper){
        .ha = {submit, leave, zookeeper_free},
        .observer = observer,
        .turn = evtimer_new(loop_base(loop), take_turn, zookeeper),
    };
    loop_favour(zookeeper->turn);
    struct engine_config config = {
        .dir = settings->zookeeper_dir,
        .self = self,
        .batch_size = BATCH_SIZE,
        .cache_from = CACHE_FROM,
        .on_event = observer.on_event,
        .context = observer.context,
    };
    zookeeper->engine = engine_new(&config, &zookeeper->calls);
    zookeeper->session = zk_session_new(
        loop, settings, (struct zk_session_observer){on_session_event, on_reply, zookeeper});
    return &zookeeper->ha;
}
