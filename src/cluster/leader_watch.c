#include "cluster/leader_watch.h"

#include "base/address.h"
#include "base/agenda.h"
#include "base/collections.h"

enum {
    FIRST_PAUSE_MS = 1,
    LONGEST_PAUSE_MS = 1000
};

struct leader_watch {
    struct master_effects *effects;
    struct agenda agenda;
    GQueue watches;
};

struct watch {
    struct leader_watch *leader_watch;
    uint64_t process_id;
    struct address *address;
    link_id link;
    bool met; /* this address has answered with this process id */
    unsigned failed_dials;
    struct timer redial;
};

static void dial(void *owner)
{
    struct watch *watch = owner;
    struct traffic *traffic = &watch->leader_watch->effects->traffic;
    watch->link = traffic_dial(traffic, watch->address->host, watch->address->port, NULL);
    traffic_send(traffic, watch->link, message_pack(PB(Hello), 0, NULL));
}

static void hang_up(struct watch *watch)
{
    traffic_close(&watch->leader_watch->effects->traffic, watch->link);
    watch->link = NO_LINK;
}

static void watch_free(void *data)
{
    struct watch *watch = data;
    hang_up(watch);
    timer_cancel(&watch->redial);
    address_free(watch->address);
    g_free(watch);
}

struct leader_watch *leader_watch_new(struct master_effects *effects)
{
    struct leader_watch *leader_watch = g_new0(struct leader_watch, 1);
    leader_watch->effects = effects;
    agenda_init(&leader_watch->agenda);
    return leader_watch;
}

void leader_watch_free(struct leader_watch *leader_watch)
{
    g_queue_clear_full(&leader_watch->watches, watch_free);
    agenda_clear(&leader_watch->agenda);
    g_free(leader_watch);
}

/* Takes the watch on @candidate out of the leader_watch, or starts one. */
static struct watch *take_watch(struct leader_watch *leader_watch, const Fs__Candidate *candidate)
{
    FOR_EACH (struct watch, watch, &leader_watch->watches) {
        if (watch->process_id == candidate->process_id) {
            g_queue_remove(&leader_watch->watches, watch);
            return watch;
        }
    }
    struct watch *watch = g_new0(struct watch, 1);
    watch->leader_watch = leader_watch;
    watch->process_id = candidate->process_id;
    watch->address = address_parse(candidate->address, 0, NULL);
    if (watch->address)
        dial(watch);
    return watch;
}

void leader_watch_update(struct leader_watch *leader_watch, GPtrArray *ahead)
{
    GQueue kept = G_QUEUE_INIT;
    FOR_EACH_VALUE (Fs__Candidate, candidate, ahead)
        g_queue_push_tail(&kept, take_watch(leader_watch, candidate));
    g_queue_clear_full(&leader_watch->watches, watch_free);
    leader_watch->watches = kept;
}

static void on_absent(struct watch *watch, int64_t now_ms, bool conclusive)
{
    hang_up(watch);
    if (conclusive && watch->met) {
        g_info("the master at %s:%u is gone", watch->address->host, watch->address->port);
        store_request_add(
            &watch->leader_watch->effects->store,
            (struct store_request){.kind = STORE_EVICT, .process_id = watch->process_id});
        return;
    }
    /* A dying process can accept one last connection, so the first tries come at once. */
    int64_t pause_ms = backoff_ms(watch->failed_dials++, FIRST_PAUSE_MS, LONGEST_PAUSE_MS) - 1;
    timer_set(&watch->redial, &watch->leader_watch->agenda, now_ms + pause_ms, dial, watch);
}

static void on_message(struct watch *watch, int64_t now_ms, GBytes *bytes)
{
    g_autoptr(Fs__Message) message = PB_UNPACK(Message, bytes, NULL);
    if (!message || message->body_case != FS__MESSAGE__BODY_HELLO)
        return;
    if (message->hello->process_id != watch->process_id) {
        on_absent(watch, now_ms, true);
        return;
    }
    watch->met = true;
    watch->failed_dials = 0;
}

bool leader_watch_on_link(struct leader_watch *leader_watch, int64_t now_ms,
                          const struct link_event *event)
{
    FOR_EACH (struct watch, watch, &leader_watch->watches) {
        if (watch->link != event->link)
            continue;
        if (event->kind == LINK_MESSAGE)
            on_message(watch, now_ms, event->message);
        else if (event->kind != LINK_OPENED)
            on_absent(watch, now_ms, event->kind == LINK_REFUSED);
        return true;
    }
    return false;
}

void leader_watch_on_time(struct leader_watch *leader_watch, int64_t now_ms)
{
    agenda_run(&leader_watch->agenda, now_ms);
}

int64_t leader_watch_deadline_ms(const struct leader_watch *leader_watch)
{
    return agenda_deadline_ms(&leader_watch->agenda);
}
