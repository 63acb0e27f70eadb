/* The engine of a master with no recovery mode: it always leads, and stores nothing. */
#include "ha/ha.h"

struct solo {
    struct ha ha;
    struct ha_observer observer;
    Fs__Candidate *self;
    struct event *turn;
    bool elected;
    bool committing;
    bool leaving;
};

static void notify(struct solo *solo, const struct store_event *event)
{
    solo->observer.on_event(solo->observer.context, event);
}

static void take_office(struct solo *solo)
{
    solo->elected = true;
    g_autoptr(GPtrArray) nothing = g_ptr_array_new();
    g_autoptr(GPtrArray) line = g_ptr_array_new();
    g_ptr_array_add(line, solo->self);
    notify(solo, &(struct store_event){.kind = STORE_CONNECTED});
    notify(solo, &(struct store_event){
                     .kind = STORE_CANDIDATES_CHANGED, .candidates = line, .ahead = nothing});
    notify(solo, &(struct store_event){.kind = STORE_ELECTED,
                                       .epoch = PB(Epoch, .store = random_id(), .counter = 1),
                                       .records = nothing});
}

static void take_turn(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct solo *solo = data;
    if (!solo->elected) {
        take_office(solo);
    } else if (solo->committing) {
        solo->committing = false;
        notify(solo, &(struct store_event){.kind = STORE_COMMITTED});
    }
    if (solo->leaving)
        solo->observer.on_left(solo->observer.context);
}

static void submit(struct ha *self, GQueue *requests)
{
    struct solo *solo = (struct solo *)self;
    struct store_request *request;
    while ((request = g_queue_pop_head(requests))) {
        if (request->kind == STORE_COMMIT) {
            solo->committing = true;
            event_active(solo->turn, 0, 0);
        }
        store_request_free(request);
    }
}

static void leave(struct ha *self)
{
    struct solo *solo = (struct solo *)self;
    solo->leaving = true;
    event_active(solo->turn, 0, 0);
}

static void solo_free(struct ha *self)
{
    struct solo *solo = (struct solo *)self;
    event_free(solo->turn);
    pb_free(solo->self);
    g_free(solo);
}

struct ha *ha_open_solo(struct loop *loop, const Fs__Candidate *self, struct ha_observer observer)
{
    struct solo *solo = g_new(struct solo, 1);
    *solo = (struct solo){
        .ha = {submit, leave, solo_free},
        .observer = observer,
        .self = pb_copy(self),
        .turn = evtimer_new(loop_base(loop), take_turn, solo),
    };
    event_active(solo->turn, 0, 0);
    return &solo->ha;
}
