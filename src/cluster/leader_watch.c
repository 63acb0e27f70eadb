#include "cluster/leader_watch.h"

#include "base/address.h"
#include "base/collections.h"

enum {
    FIRST_BACKOFF_MS = 1,
    LONGEST_BACKOFF_MS = 1000,

    /* A lengthened timeout is halved when the shorter one would have been enough for this long. */
    SHORTEN_AFTER_MS = 60 * 1000,
};

struct leader_watch {
    const struct settings *settings;
    struct master_effects *effects;
    struct timeout_clock *clock;
    const struct heartbeats *heartbeats;
    GQueue masters; /* in the order of the election */
    struct timer next_ping;
    uint64_t suspect;   /* the process id that the store was last given, or 0 */
    bool store_stalled; /* our own */

    int64_t timeout_ms;
    struct timer shorten;
    uint64_t live_evictions;
};

struct watched_master {
    struct leader_watch *watch;
    uint64_t process_id;
    struct address *address;
    link_id link;
    bool has_answered; /* this address has answered with this process id */
    bool is_gone;      /* it has refused since, or answered with another */
    unsigned failed_dials;
    struct timer redial;

    bool answers_challenges; /* if not, it is never pinged or suspected */
    int64_t silence_ms;      /* the intervals of the pings since its last pong */
    bool store_stalled;
};

/* ---- The timeout ---- */

static void shorten_timeout(void *owner);

static void keep_timeout(struct leader_watch *watch)
{
    if (watch->timeout_ms > watch->settings->leader_timeout_ms)
        timeout_clock_after(watch->clock, SHORTEN_AFTER_MS, &watch->shorten, shorten_timeout,
                            watch);
}

static void shorten_timeout(void *owner)
{
    struct leader_watch *watch = owner;
    watch->timeout_ms = MAX(watch->timeout_ms / 2, watch->settings->leader_timeout_ms);
    g_info("the leader timeout is back to %" G_GINT64_FORMAT " ms", watch->timeout_ms);
    keep_timeout(watch);
}

static void lengthen_timeout(struct leader_watch *watch)
{
    watch->live_evictions++;
    if (watch->timeout_ms == 0)
        return;
    int64_t longest_ms = MAX(watch->settings->session_timeout_ms, watch->timeout_ms);
    watch->timeout_ms = MIN(2 * watch->timeout_ms, longest_ms);
    g_warning("an evicted master was alive, so the leader timeout is %" G_GINT64_FORMAT
              " ms for now; if this recurs, raise spark.firesteel.leaderTimeout",
              watch->timeout_ms);
    keep_timeout(watch);
}

/* ---- Suspicion ---- */

/* A leader hands over to a standby that hears more, so one that cannot lead claims to hear none. */
static unsigned workers_heard(const struct leader_watch *watch)
{
    return watch->store_stalled ? 0 : watch->heartbeats->workers_heard;
}

static struct suspicion suspicion_of(const struct watched_master *master)
{
    const struct leader_watch *watch = master->watch;
    bool silent = master->silence_ms >= watch->timeout_ms;
    if (!master->answers_challenges || !(master->is_gone || silent || master->store_stalled))
        return (struct suspicion){0};
    enum suspicion_cause cause = silent ? SUSPECT_IS_SILENT : SUSPECT_LOST_STORE;
    return (struct suspicion){master->process_id, master->is_gone ? SUSPECT_REFUSES : cause,
                              watch->timeout_ms, workers_heard(watch)};
}

static void report_suspicion(struct leader_watch *watch)
{
    static const char *const causes[] = {
        [SUSPECT_IS_SILENT] = "answers no ping",
        [SUSPECT_REFUSES] = "no longer listens",
        [SUSPECT_LOST_STORE] = "gets no answer from ZooKeeper",
    };
    const struct watched_master *first = g_queue_peek_head(&watch->masters);
    struct suspicion suspicion = first ? suspicion_of(first) : (struct suspicion){0};
    if (suspicion.process_id != 0 && suspicion.process_id != watch->suspect)
        g_info("suspecting the master at %s:%u, which %s", first->address->host,
               first->address->port, causes[suspicion.cause]);
    if (suspicion.process_id != 0 || watch->suspect != 0)
        store_request_add(&watch->effects->store,
                          (struct store_request){.kind = STORE_SUSPECT, .suspicion = suspicion});
    watch->suspect = suspicion.process_id;
}

static int64_t ping_interval_ms(const struct leader_watch *watch)
{
    return MAX(watch->settings->leader_timeout_ms / PINGS_PER_TIMEOUT, 1);
}

/* Sets its own timer again only while there is a master to ping. */
static void ping_all(void *owner)
{
    struct leader_watch *watch = owner;
    FOR_EACH (struct watched_master, master, &watch->masters) {
        if (!master->answers_challenges)
            continue;
        master->silence_ms += ping_interval_ms(watch);
        if (master->link != NO_LINK)
            traffic_send(&watch->effects->traffic, master->link,
                         message_pack(PB(Ping, .workers_heard = workers_heard(watch)), 0, NULL));
        timeout_clock_after(watch->clock, ping_interval_ms(watch), &watch->next_ping, ping_all,
                            watch);
    }
    report_suspicion(watch);
}

static void on_pong(struct watched_master *master, const Fs__Pong *pong)
{
    struct leader_watch *watch = master->watch;
    if (master->silence_ms >= watch->timeout_ms / 2)
        keep_timeout(watch);
    master->silence_ms = 0;
    master->store_stalled = pong->store_stalled;
    report_suspicion(watch);
}

/* ---- Links ---- */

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

static void report_dead(const struct watched_master *master)
{
    store_request_add(
        &master->watch->effects->store,
        (struct store_request){.kind = STORE_EVICT, .process_id = master->process_id});
}

static void on_gone(struct watched_master *master)
{
    master->is_gone = true;
    if (master->answers_challenges && master == g_queue_peek_head(&master->watch->masters)) {
        report_suspicion(master->watch);
    } else {
        g_info("the master at %s:%u is gone", master->address->host, master->address->port);
        report_dead(master);
    }
}

static void on_absent(struct watched_master *master, bool address_lost)
{
    close_link(master);
    if (address_lost && master->has_answered && !master->is_gone)
        on_gone(master);

    /* A process that is dying can still accept a connection, so the first retries come at once. */
    int64_t pause_ms = backoff_ms(master->failed_dials++, FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS) - 1;
    timeout_clock_after(master->watch->clock, pause_ms, &master->redial, dial, master);
}

static void on_hello(struct watched_master *master, const Fs__Hello *hello)
{
    if (hello->process_id != master->process_id) {
        on_absent(master, true);
        return;
    }
    master->has_answered = true;
    master->is_gone = false;
    master->failed_dials = 0;
}

static void on_message(struct watched_master *master, GBytes *bytes)
{
    g_autoptr(Fs__Message) message = PB_UNPACK(Message, bytes, NULL);
    if (message && message->body_case == FS__MESSAGE__BODY_HELLO)
        on_hello(master, message->hello);
    else if (message && message->body_case == FS__MESSAGE__BODY_PONG)
        on_pong(master, message->pong);
}

bool leader_watch_on_link(struct leader_watch *watch, const struct link_event *event)
{
    FOR_EACH (struct watched_master, master, &watch->masters) {
        if (master->link != event->link)
            continue;
        if (event->kind == LINK_MESSAGE)
            on_message(master, event->message);
        else if (event->kind != LINK_OPENED)
            on_absent(master, event->kind == LINK_REFUSED);
        return true;
    }
    return false;
}

/* ---- The masters ahead of us ---- */

static void watched_master_free(void *data)
{
    struct watched_master *master = data;
    close_link(master);
    timer_cancel(&master->redial);
    address_free(master->address);
    g_free(master);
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
    if (master->address) {
        master->answers_challenges = candidate->answers_challenges && watch->timeout_ms > 0;
        dial(master);
    }
    return master;
}

void leader_watch_update(struct leader_watch *watch, const struct store_event *event)
{
    GQueue kept = G_QUEUE_INIT;
    FOR_EACH_VALUE (Fs__Candidate, candidate, event->ahead)
        g_queue_push_tail(&kept, take_or_dial(watch, candidate));

    /* The store looks out for an earlier leader until it is known to be dead. */
    FOR_EACH (struct watched_master, master, &watch->masters) {
        if (master->is_gone)
            report_dead(master);
    }
    g_queue_clear_full(&watch->masters, watched_master_free);
    watch->masters = kept;

    if (event->evicted_master_rejoined)
        lengthen_timeout(watch);
    if (timer_is_set(&watch->next_ping))
        report_suspicion(watch);
    else
        ping_all(watch);
}

struct leader_watch *leader_watch_new(const struct settings *settings,
                                      struct master_effects *effects, struct timeout_clock *clock,
                                      const struct heartbeats *heartbeats)
{
    struct leader_watch *watch = g_new(struct leader_watch, 1);
    *watch = (struct leader_watch){settings, effects, clock, heartbeats,
                                   .timeout_ms = settings->leader_timeout_ms};
    return watch;
}

void leader_watch_free(struct leader_watch *watch)
{
    g_queue_clear_full(&watch->masters, watched_master_free);
    timer_cancel(&watch->next_ping);
    timer_cancel(&watch->shorten);
    g_free(watch);
}

void leader_watch_set_store_stalled(struct leader_watch *watch, bool stalled)
{
    watch->store_stalled = stalled;
}

int64_t leader_watch_timeout_ms(const struct leader_watch *watch)
{
    return watch->timeout_ms;
}

uint64_t leader_watch_live_evictions(const struct leader_watch *watch)
{
    return watch->live_evictions;
}
