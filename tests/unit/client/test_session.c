#include "client/session.h"

#include "base/address.h"
#include "tests/unit/unit.h"

/* Returns the last message that the session has sent, or NULL. Notes in @link what it dials. */
static Fs__Message *last_sent(struct traffic *traffic, link_id *link)
{
    Fs__Message *last = NULL;
    for (struct link_effect *effect; (effect = traffic_next(traffic)); link_effect_free(effect)) {
        *link = effect->link;
        if (effect->kind == LINK_SEND) {
            pb_free(last);
            last = PB_UNPACK(Message, effect->bytes, NULL);
        }
    }
    return last;
}

/* Plays one term: the session dials, the master announces @epoch, and the link closes. Returns the
 * last message that the session sent to that leader. */
static Fs__Message *request_to_leader(struct session *session, struct traffic *traffic,
                                      uint32_t epoch)
{
    link_id link = NO_LINK;
    int64_t now_ms = (int64_t)epoch * 1000;
    session_on_time(session, now_ms);
    pb_free(last_sent(traffic, &link));
    g_autoptr(GBytes) announcement =
        message_pack(PB(MasterChanged), 0, PB(Epoch, .store = 1, .counter = epoch));
    session_on_link(session, now_ms,
                    &(struct link_event){LINK_MESSAGE, link, .message = announcement});
    Fs__Message *request = last_sent(traffic, &link);
    session_on_link(session, now_ms, &(struct link_event){LINK_CLOSED, .link = link});
    return request;
}

TEST(every_copy_of_an_order_has_the_same_token)
{
    const struct {
        const void *body;
        const char *token;
    } cases[] = {
        {PB(RequestDrain, .drained = true), "t"}, {PB(RequestDrain, .drained = false), "t"},
        {PB(RequestKillAllDrivers), "t"},         {PB(RequestClearHistory), "t"},
        {PB(DecommissionWorkersOnHosts), "t"},    {PB(RequestMasterState), ""},
    };
    g_autoptr(GPtrArray) masters = address_parse_masters("spark://master:7077", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct traffic traffic = {0};
        struct session *session = session_new(masters, &traffic);
        uint64_t id = session_ask(session, cases[i].body, "t");
        for (uint32_t epoch = 1; epoch <= 2; epoch++) {
            g_autoptr(Fs__Message) request = request_to_leader(session, &traffic, epoch);
            assert_int_equal(request->request_id, id);
            assert_string_equal(request->token, cases[i].token);
        }
        session_free(session);
        traffic_clear(&traffic);
    }
}

/* Takes all effects out of @traffic, and returns the link of the last one of that @kind. */
static link_id last_link(struct traffic *traffic, enum link_effect_kind kind)
{
    link_id link = NO_LINK;
    for (struct link_effect *effect; (effect = traffic_next(traffic)); link_effect_free(effect))
        link = effect->kind == kind ? effect->link : link;
    return link;
}

static void announce(struct session *session, link_id link, uint32_t epoch)
{
    g_autoptr(GBytes) announcement =
        message_pack(PB(MasterChanged), 0, PB(Epoch, .store = 1, .counter = epoch));
    session_on_link(session, 0, &(struct link_event){LINK_MESSAGE, link, .message = announcement});
}

TEST(a_leader_that_was_replaced_in_silence_is_dialled_again)
{
    g_autoptr(GPtrArray) masters = address_parse_masters("spark://a:7077,b:7077", NULL);
    struct traffic traffic = {0};
    struct session *session = session_new(masters, &traffic);
    link_id a = ((struct link_effect *)g_queue_peek_head(&traffic.effects))->link;
    link_id b = last_link(&traffic, LINK_DIAL);
    announce(session, a, 1);
    announce(session, b, 2);
    assert_int_equal(last_link(&traffic, LINK_CLOSE), a);

    session_on_time(session, session_deadline_ms(session));
    link_id a_again = last_link(&traffic, LINK_DIAL);
    session_ask(session, PB(RequestMasterState), "t");
    assert_int_equal(last_link(&traffic, LINK_SEND), b);
    announce(session, a_again, 3);
    assert_int_equal(last_link(&traffic, LINK_SEND), a_again);
    session_free(session);
    traffic_clear(&traffic);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_copy_of_an_order_has_the_same_token),
        cmocka_unit_test(a_leader_that_was_replaced_in_silence_is_dialled_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
