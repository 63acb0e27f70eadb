#include "ha/zookeeper/glue.h"

static void wake_at_once(const struct zk_glue *glue)
{
    glue->io->wake_at(glue->owner, WAKE_AT_ONCE);
}

void zk_glue_on_timer(struct zk_glue *glue)
{
    int64_t now_ms = glue->io->now_ms(glue->owner);
    struct store_request *request;
    while ((request = g_queue_pop_head(&glue->requests))) {
        engine_on_request(glue->engine, now_ms, request);
        store_request_free(request);
    }
    if (glue->asked_to_leave)
        engine_leave(glue->engine, now_ms);
    glue->asked_to_leave = false;
    engine_on_time(glue->engine, now_ms);

    /* A call can fail at once and ask for a wake-up. Setting the timer later would undo that. */
    glue->io->wake_at(glue->owner,
                      glue->requests.length > 0 ? WAKE_AT_ONCE : engine_deadline_ms(glue->engine));
    glue->io->call(glue->owner, &glue->calls);
    if (engine_take_server_suspicion(glue->engine))
        glue->io->move_session(glue->owner);
    const struct store_observer *observer = &glue->engine->config.observer;
    if (engine_has_left(glue->engine))
        observer->on_left(observer->context);
}

void zk_glue_on_session_event(void *context, enum session_event event, int64_t timeout_ms)
{
    struct zk_glue *glue = context;
    if (!glue->engine)
        return;
    engine_on_session(glue->engine, glue->io->now_ms(glue->owner), event, timeout_ms);
    wake_at_once(glue);
}

void zk_glue_on_reply(void *context, struct zk_call *call, const struct zk_reply *reply)
{
    struct zk_glue *glue = context;
    if (!glue->engine) {
        zk_call_free(call);
        return;
    }
    engine_on_reply(glue->engine, glue->io->now_ms(glue->owner), call, reply);
    wake_at_once(glue);
}

static void submit(struct persistence_engine *self, GQueue *requests)
{
    struct zk_glue *glue = (struct zk_glue *)self;
    while (!g_queue_is_empty(requests)) {
        g_queue_push_tail(&glue->requests, g_queue_pop_head(requests));
        wake_at_once(glue);
    }
}

static void leave(struct persistence_engine *self)
{
    struct zk_glue *glue = (struct zk_glue *)self;
    glue->asked_to_leave = true;
    wake_at_once(glue);
}

void zk_glue_init(struct zk_glue *glue, const struct zk_glue_io *io, void *owner,
                  const struct engine_config *config)
{
    *glue =
        (struct zk_glue){.interface = {.submit = submit, .leave = leave}, .io = io, .owner = owner};
    glue->engine = engine_new(config, &glue->calls);
}

void zk_glue_clear(struct zk_glue *glue)
{
    g_clear_pointer(&glue->engine, engine_free);
    g_queue_clear_full(&glue->requests, (GDestroyNotify)store_request_free);
}
