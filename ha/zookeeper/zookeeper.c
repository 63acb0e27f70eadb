#include "ha/zookeeper/zookeeper.h"

#include "ha/zookeeper/glue.h"
#include "ha/zookeeper/session.h"

enum {
    /* Well under ZooKeeper's 1 MB limit on a request, and large enough for its full throughput. */
    BATCH_SIZE = 256 << 10,
    /* A store with fewer records than this loads in some tens of milliseconds. */
    JOURNAL_FROM = 1000,
    /* Each batch writes the newest page again, so that is kept to a few kilobytes. */
    KEYS_PER_PAGE = 128,
    /* Below the master's RECORDS_PER_STEP. So a master that has stepped down has freed its cluster
     * by the time that we list the store again. */
    IDS_PER_STEP = 128,
};

struct zookeeper {
    struct zk_glue glue; /* first, since it begins with the struct persistence_engine */
    struct zk_session *session;
    struct event *timer;
};

static int64_t now_ms(void *owner G_GNUC_UNUSED)
{
    return clock_now().steady_ms;
}

static void wake_at(void *owner, int64_t steady_ms)
{
    const struct zookeeper *zookeeper = owner;
    if (steady_ms == WAKE_AT_ONCE)
        event_active(zookeeper->timer, 0, 0);
    else
        alarm_at(zookeeper->timer, steady_ms);
}

static void call(void *owner, GQueue *calls)
{
    const struct zookeeper *zookeeper = owner;
    zk_session_call(zookeeper->session, calls);
    zk_session_set_leading(zookeeper->session, zookeeper->glue.engine->role == ROLE_LEADING);
}

static void move_session(void *owner)
{
    zk_session_move(((struct zookeeper *)owner)->session);
}

static void on_timer(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *glue)
{
    zk_glue_on_timer(glue);
}

static void zookeeper_reload(struct persistence_engine *self)
{
    zk_session_reload(((struct zookeeper *)self)->session);
}

static void zookeeper_free(struct persistence_engine *self)
{
    struct zookeeper *zookeeper = (struct zookeeper *)self;
    zk_glue_clear(&zookeeper->glue);
    zk_session_free(zookeeper->session);
    event_free(zookeeper->timer);
    g_free(zookeeper);
}

struct persistence_engine *zk_engine_open(struct loop *loop, const struct settings *settings,
                                          const Fs__Candidate *self, struct store_observer observer,
                                          struct engine_hook *hook)
{
    static const struct zk_glue_io io = {now_ms, wake_at, call, move_session};
    struct zookeeper *zookeeper = g_new(struct zookeeper, 1);
    struct zk_glue *glue = &zookeeper->glue;
    struct engine_config config = {
        .dir = settings->zookeeper_dir,
        .self = self,
        .batch_size = BATCH_SIZE,
        .journal_from = JOURNAL_FROM,
        .keys_per_page = KEYS_PER_PAGE,
        .ids_per_step = IDS_PER_STEP,
        .leader_timeout_ms = settings->leader_timeout_ms,
        .observer = observer,
        .hook = hook,
    };
    zk_glue_init(glue, &io, zookeeper, &config);
    glue->interface.reload = zookeeper_reload;
    glue->interface.free = zookeeper_free;
    zookeeper->timer = evtimer_new(loop_base(loop), on_timer, glue);
    loop_favour(zookeeper->timer);
    zookeeper->session = zk_session_new(
        loop, settings,
        (struct zk_session_observer){zk_glue_on_session_event, zk_glue_on_reply, glue});
    return &glue->interface;
}
