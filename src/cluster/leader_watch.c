#include "cluster/leader_watch.h"

#include "base/address.h"
#include "base/agenda.h"
#include "base/collections.h"

enum {
    FIRST_BACKOFF_MS = 1,
    LONGEST_BACKOFF_MS = 1000
};

struct leader_watch {
    struct master_effects *effects;
    struct agenda agenda;
    GQueue masters;
};

struct watched_master {
    struct leader_watch *watch;
    uint64_t process_id;
    struct address *address;
    link_id link;
    bool has_answered; /* this address has answered with this process id */
    unsigned failed_dials;
    struct timer redial;
};

static void dial(void *owner)
{
    struct watched_master *master = owner;
    struct traffic *traffic = &master->watch->effects->traffic;
    master->link = traffic_dial(traffic, master->address->host, master->address->port, NULL);
    traffic_send(traffic, master->link, message_pack(PB(Hello), 0, NULL));
}

static void close_link(struct watched_master *master)
{
    traffic_close(&master->watch->effects->traffic, master->link);
    master->link = NO_LINK;
}

static void watched_master_free(void *data)
{
    struct watched_master *master = data;
    close_link(master);
    timer_cancel(&master->redial);
    address_free(master->address);
    g_free(master);
}

struct leader_watch *leader_watch_new(struct master_effects *effects)
{
    struct leader_watch *watch = g_new0(struct leader_watch, 1);
    watch->effects = effects;
    agenda_init(&watch->agenda);
    return watch;
}

void leader_watch_free(struct leader_watch *watch)
{
    g_queue_clear_full(&watch->masters, watched_master_free);
    agenda_clear(&watch->agenda);
    g_free(watch);
}

/* Takes the entry for @candidate out of @watch. If there is none, makes one and dials. */
static struct watched_master *take_or_dial(struct leader_watch *watch,
                                           const Fs__Candidate *candidate)
{
    FOR_EACH (struct watched_master, master, &watch->masters) {
        if (master->process_id == candidate->process_id) {
            g_queue_remove(&watch->masters, master);
            return master;
        }
    }
    struct watched_master *master = g_new0(struct watched_master, 1);
    master->watch = watch;
    master->process_id = candidate->process_id;
    master->address = address_parse(candidate->address, 0, NULL);
    if (master->address)
        dial(master);
    return master;
}

void leader_watch_update(struct leader_watch *watch, GPtrArray *ahead)
{
    GQueue kept = G_QUEUE_INIT;
    FOR_EACH_VALUE (Fs__Candidate, candidate, ahead)
        g_queue_push_tail(&kept, take_or_dial(watch, candidate));
    g_queue_clear_full(&watch->masters, watched_master_free);
    watch->masters = kept;
}

static void on_absent(struct watched_master *master, int64_t now_ms, bool is_gone)
{
    close_link(master);
    if (is_gone && master->has_answered) {
        g_info("the master at %s:%u is gone", master->address->host, master->address->port);
        store_request_add(
            &master->watch->effects->store,
            (struct store_request){.kind = STORE_EVICT, .process_id = master->process_id});
        return;
    }
    /* A process that is dying can still accept a connection, so the first retries come at once. */
    int64_t pause_ms = backoff_ms(master->failed_dials++, FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS) - 1;
    timer_set(&master->redial, &master->watch->agenda, now_ms + pause_ms, dial, master);
}

static void on_message(struct watched_master *master, int64_t now_ms, GBytes *bytes)
{
    g_autoptr(Fs__Message) message = PB_UNPACK(Message, bytes, NULL);
    if (!message || message->body_case != FS__MESSAGE__BODY_HELLO)
        return;
    if (message->hello->process_id != master->process_id) {
        on_absent(master, now_ms, true);
        return;
    }
    master->has_answered = true;
    master->failed_dials = 0;
}

bool leader_watch_on_link(struct leader_watch *watch, int64_t now_ms,
                          const struct link_event *event)
{
    FOR_EACH (struct watched_master, master, &watch->masters) {
        if (master->link != event->link)
            continue;
        if (event->kind == LINK_MESSAGE)
            on_message(master, now_ms, event->message);
        else if (event->kind != LINK_OPENED)
            on_absent(master, now_ms, event->kind == LINK_REFUSED);
        return true;
    }
    return false;
}

void leader_watch_on_time(struct leader_watch *watch, int64_t now_ms)
{
    agenda_run(&watch->agenda, now_ms);
}

int64_t leader_watch_deadline_ms(const struct leader_watch *watch)
{
    return agenda_deadline_ms(&watch->agenda);
}
