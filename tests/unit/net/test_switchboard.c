#include "net/switchboard.h"

#include "net/listener.h"
#include "tests/unit/unit.h"

enum {
    /* Many times what one turn carries out, accepts or dials. */
    MESSAGES = 5000,
    LINKS = 400,
};

struct end {
    struct switchboard *switchboard;
    struct traffic traffic;
    unsigned events[LINK_REFUSED + 1];
    link_id last_link;
    bool is_out_of_order;
};

/* Two switchboards on one loop. Each message is a number. */
struct rig {
    struct loop *loop;
    struct settings *settings;
    uint16_t port;
    struct end server;
    struct end client;
};

static void on_event(void *context, const struct link_event *event)
{
    struct end *end = context;
    unsigned number = end->events[event->kind]++;
    end->last_link = event->link;
    if (event->kind == LINK_MESSAGE)
        end->is_out_of_order |=
            memcmp(g_bytes_get_data(event->message, NULL), &number, sizeof number) != 0;
}

static int set_up(void **state)
{
    static const struct protocols native = {0};
    struct rig *rig = *state = g_new0(struct rig, 1);
    rig->loop = loop_new(NULL);
    rig->settings = settings_new(DAEMON_MASTER);
    rig->server.switchboard =
        switchboard_new(rig->loop, &native,
                        (struct switchboard_owner){.on_event = on_event, .context = &rig->server});
    rig->client.switchboard =
        switchboard_new(rig->loop, &native,
                        (struct switchboard_owner){.on_event = on_event, .context = &rig->client});
    switchboard_listen(rig->server.switchboard,
                       listener_open_at(rig->loop, rig->settings, "127.0.0.1", &rig->port, NULL),
                       rig->settings);
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    switchboard_free(rig->client.switchboard);
    switchboard_free(rig->server.switchboard);
    settings_free(rig->settings);
    loop_free(rig->loop);
    g_free(rig);
    return 0;
}

static void wait_for(struct rig *rig, const struct end *end, enum link_event_kind kind,
                     unsigned count)
{
    while (end->events[kind] < count)
        event_base_loop(loop_base(rig->loop), EVLOOP_ONCE);
}

static link_id dial(struct rig *rig)
{
    return traffic_dial(&rig->client.traffic, "127.0.0.1", rig->port, NULL);
}

static void send_numbers(struct end *end, link_id link, unsigned count)
{
    for (unsigned number = 0; number < count; number++)
        traffic_send(&end->traffic, link, g_bytes_new(&number, sizeof number));
}

static void carry_out(struct end *end)
{
    switchboard_carry_out(end->switchboard, &end->traffic);
}

static void a_burst_of_messages_arrives_whole_and_in_order(void **state)
{
    struct rig *rig = *state;
    send_numbers(&rig->client, dial(rig), MESSAGES);
    carry_out(&rig->client);
    wait_for(rig, &rig->server, LINK_MESSAGE, MESSAGES);
    assert_false(rig->server.is_out_of_order);
}

static void a_burst_of_dials_is_made_and_accepted(void **state)
{
    struct rig *rig = *state;
    for (int i = 0; i < LINKS; i++)
        send_numbers(&rig->client, dial(rig), 1);
    carry_out(&rig->client);
    wait_for(rig, &rig->server, LINK_MESSAGE, LINKS);
    assert_int_equal(rig->client.events[LINK_OPENED], LINKS);
}

static void a_link_is_silent_while_its_closing_waits_behind_a_burst(void **state)
{
    struct rig *rig = *state;
    link_id link = dial(rig);
    send_numbers(&rig->client, link, 1);
    carry_out(&rig->client);
    wait_for(rig, &rig->server, LINK_MESSAGE, 1);

    send_numbers(&rig->server, rig->server.last_link, 1);
    carry_out(&rig->server);
    send_numbers(&rig->client, link + 1, MESSAGES);
    traffic_close(&rig->client.traffic, link);
    carry_out(&rig->client);
    wait_for(rig, &rig->server, LINK_CLOSED, 1);
    assert_int_equal(rig->client.events[LINK_MESSAGE], 0);
}

static void an_urgent_message_overtakes_a_burst(void **state)
{
    struct rig *rig = *state;
    link_id link = dial(rig);
    send_numbers(&rig->client, link, 1);
    carry_out(&rig->client);
    wait_for(rig, &rig->server, LINK_MESSAGE, 1);

    send_numbers(&rig->server, UINT32_MAX, MESSAGES);
    traffic_close(&rig->server.traffic, rig->server.last_link);
    send_numbers(&rig->server, rig->server.last_link, 1);
    traffic_set_urgency(&rig->server.traffic, URGENCY_HIGH);
    carry_out(&rig->server);
    wait_for(rig, &rig->client, LINK_CLOSED, 1);
    assert_int_equal(rig->client.events[LINK_MESSAGE], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_burst_of_messages_arrives_whole_and_in_order, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_burst_of_dials_is_made_and_accepted, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_link_is_silent_while_its_closing_waits_behind_a_burst,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_urgent_message_overtakes_a_burst, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
