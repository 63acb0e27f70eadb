#include "net/switchboard.h"

#include <netdb.h>

#include "base/address.h"
#include "base/collections.h"
#include "net/link.h"
#include "net/listener.h"

enum {
    HANDSHAKE_TIMEOUT_MS = 30 * 1000, /* for a program that has no settings */
    MAX_UNAUTHENTICATED = 4096,       /* a handshake in TLS holds some 50 KB */

    /* Either batch takes a few milliseconds, after which the loop serves other events. */
    EFFECTS_PER_TURN = 64,
    ACCEPTS_PER_TURN = 256,
};

struct switchboard {
    struct link_table table;
    struct traffic backlog;
    struct event *next_turn; /* goes on with the backlog, and with accepting */
    struct evconnlistener *listener;
    unsigned accepts;
};

static void carry_out(struct switchboard *switchboard, const struct link_effect *effect)
{
    struct link *link = g_hash_table_lookup(switchboard->table.links, &effect->link);
    if (effect->kind == LINK_CLOSE)
        g_hash_table_remove(switchboard->table.closing, &effect->link);
    if (link && effect->urgency == URGENCY_HIGH)
        link_favour(link);
    if (effect->kind == LINK_DIAL)
        link_dial(&switchboard->table, effect);
    else if (link && effect->kind == LINK_SEND)
        link_send(link, effect->bytes);
    else if (link)
        link_close(link);
}

/* A timer that is already set is left alone, since setting it again would postpone it. */
static void ask_for_turn(struct switchboard *switchboard)
{
    if (!evtimer_pending(switchboard->next_turn, NULL))
        alarm_in(switchboard->next_turn, 0);
}

static void work_off_backlog(struct switchboard *switchboard)
{
    struct link_effect *effect;
    for (int n = 0; n < EFFECTS_PER_TURN && (effect = traffic_next(&switchboard->backlog)); n++) {
        carry_out(switchboard, effect);
        link_effect_free(effect);
    }
    if (switchboard->backlog.effects.length > 0)
        ask_for_turn(switchboard);
}

static void take_turn(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct switchboard *switchboard = data;
    if (switchboard->listener)
        evconnlistener_enable(switchboard->listener);
    work_off_backlog(switchboard);
}

void switchboard_carry_out(struct switchboard *switchboard, struct traffic *traffic)
{
    for (struct link_effect *effect; (effect = traffic_next(traffic));) {
        if (effect->kind == LINK_CLOSE)
            g_hash_table_add(switchboard->table.closing, &effect->link);
        g_queue_push_nth(&switchboard->backlog.effects, effect,
                         effect->urgency == URGENCY_HIGH ? 0 : -1);
    }
    work_off_backlog(switchboard);
}

void switchboard_flush(struct switchboard *switchboard)
{
    while (switchboard->backlog.effects.length > 0)
        work_off_backlog(switchboard);
}

struct switchboard *switchboard_new(struct loop *loop, const struct protocols *protocols,
                                    struct switchboard_owner owner)
{
    struct switchboard *switchboard = g_new(struct switchboard, 1);
    *switchboard = (struct switchboard){
        .table = {.loop = loop,
                  .protocols = protocols,
                  .owner = owner,
                  .handshake_timeout_ms = HANDSHAKE_TIMEOUT_MS,
                  .links = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, link_free),
                  .closing = g_hash_table_new(g_int64_hash, g_int64_equal),
                  .slots = {.limit = INT32_MAX, .max_handshaking = INT32_MAX}},
        .next_turn = evtimer_new(loop_base(loop), take_turn, switchboard),
    };
    return switchboard;
}

void switchboard_free(struct switchboard *switchboard)
{
    if (!switchboard)
        return;
    g_clear_pointer(&switchboard->listener, evconnlistener_free);
    g_hash_table_unref(switchboard->table.links);
    event_free(switchboard->next_turn);
    g_hash_table_unref(switchboard->table.closing);
    traffic_clear(&switchboard->backlog);
    g_free(switchboard);
}

static void on_accepted(struct evconnlistener *listener, evutil_socket_t fd,
                        struct sockaddr *address, int size, void *data)
{
    struct switchboard *switchboard = data;
    /* libevent keeps accepting for as long as connections come, which would starve the links. */
    if (++switchboard->accepts % ACCEPTS_PER_TURN == 0) {
        evconnlistener_disable(listener);
        ask_for_turn(switchboard);
    }
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getnameinfo(address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    link_accept(&switchboard->table,
                address_format(host, (unsigned)g_ascii_strtoull(port, NULL, 10)), fd);
}

void switchboard_reload(struct switchboard *switchboard, const struct settings *settings)
{
    switchboard->table.handshake_timeout_ms = settings->handshake_timeout_ms;
}

void switchboard_listen(struct switchboard *switchboard, struct evconnlistener *listener,
                        const struct settings *settings)
{
    switchboard->listener = listener;
    switchboard_reload(switchboard, settings);
    switchboard->table.slots.limit =
        (unsigned)CLAMP(descriptors_for_links() - SPARE_SLOTS, 1, settings->max_connections);
    if (settings->secret || settings->rpc_ssl_enabled)
        switchboard->table.slots.max_handshaking = MAX_UNAUTHENTICATED;
    evconnlistener_set_cb(listener, on_accepted, switchboard);
}

void switchboard_divert_http(struct switchboard *switchboard, struct relay *relay)
{
    switchboard->table.http = relay;
}

struct link_counts switchboard_count(const struct switchboard *switchboard)
{
    const struct link_table *table = &switchboard->table;
    return (struct link_counts){slots_used(&table->slots), table->slots.limit, table->refused,
                                table->evicted};
}
