#include "ha/black_hole.h"

struct black_hole {
    struct persistence_engine interface;
    struct store_observer observer;
    Fs__Candidate *self;
    struct event *timer;
    bool elected;
    bool committing;
    bool leaving;
};

static void notify(struct black_hole *engine, const struct store_event *event)
{
    engine->observer.on_event(engine->observer.context, event);
}

static void become_leader(struct black_hole *engine)
{
    engine->elected = true;
    g_autoptr(GPtrArray) nothing = g_ptr_array_new();
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    g_ptr_array_add(candidates, engine->self);
    notify(engine, &(struct store_event){.kind = STORE_CONNECTED});
    notify(engine, &(struct store_event){.kind = STORE_CANDIDATES_CHANGED,
                                         .candidates = candidates,
                                         .ahead = nothing});
    notify(engine, &(struct store_event){.kind = STORE_ELECTED,
                                         .epoch = PB(Epoch, .store = random_id(), .counter = 1),
                                         .records = nothing});
}

static void on_timer(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct black_hole *engine = data;
    if (!engine->elected) {
        become_leader(engine);
    } else if (engine->committing) {
        engine->committing = false;
        notify(engine, &(struct store_event){.kind = STORE_COMMITTED});
    }
    if (engine->leaving)
        engine->observer.on_left(engine->observer.context);
}

static void submit(struct persistence_engine *self, GQueue *requests)
{
    struct black_hole *engine = (struct black_hole *)self;
    struct store_request *request;
    while ((request = g_queue_pop_head(requests))) {
        if (request->kind == STORE_COMMIT) {
            engine->committing = true;
            event_active(engine->timer, 0, 0);
        }
        store_request_free(request);
    }
}

static void leave(struct persistence_engine *self)
{
    struct black_hole *engine = (struct black_hole *)self;
    engine->leaving = true;
    event_active(engine->timer, 0, 0);
}

static void black_hole_free(struct persistence_engine *self)
{
    struct black_hole *engine = (struct black_hole *)self;
    event_free(engine->timer);
    pb_free(engine->self);
    g_free(engine);
}

struct persistence_engine *black_hole_open(struct loop *loop, const Fs__Candidate *self,
                                           struct store_observer observer)
{
    struct black_hole *engine = g_new(struct black_hole, 1);
    *engine = (struct black_hole){
        .interface = {.submit = submit, .leave = leave, .free = black_hole_free},
        .observer = observer,
        .self = pb_copy(self),
        .timer = evtimer_new(loop_base(loop), on_timer, engine),
    };
    event_active(engine->timer, 0, 0);
    return &engine->interface;
}
