#include "master/pages/page_renderer.h"

#include "master/pages/site.h"

enum {
    SLICE_US = 5000
};

struct order {
    struct evhttp_request *request;
    const struct page_type *edition;
    char *argument;
};

struct page_renderer {
    const struct master_site *site;
    struct event *turn;
    GQueue orders;
    struct page galley; /* the first order's, if it has a state */
};

static void drop_order(struct page_renderer *press)
{
    struct order *order = g_queue_pop_head(&press->orders);
    g_free(order->argument);
    g_free(order);
    if (!press->galley.state)
        return;
    g_clear_pointer(&press->galley.state, pb_free);
    g_string_free(press->galley.text, TRUE);
    json_decref(press->galley.notes);
}

static void refuse_order(struct page_renderer *press, const char *why)
{
    const struct order *order = g_queue_peek_head(&press->orders);
    http_reply_text(order->request, HTTP_SERVUNAVAIL, why);
    drop_order(press);
}

static void print_slice(struct page_renderer *press, const struct order *order)
{
    struct page *galley = &press->galley;
    int64_t until_us = g_get_monotonic_time() + SLICE_US;
    if (!galley->state) {
        *galley = (struct page){
            .site = press->site,
            .argument = order->argument,
            .state =
                site_state(press->site, PB(RequestMasterState, .lists = order->edition->lists)),
            .now_wall_ms = clock_now().wall_ms,
            .text = g_string_new(NULL),
            .notes = json_object(),
        };
    }
    bool more = true;
    while (more && g_get_monotonic_time() < until_us)
        more = order->edition->print(galley);
    if (!more) {
        http_reply(order->request, HTTP_OK, order->edition->content_type, galley->text->str,
                   galley->text->len);
        drop_order(press);
    }
}

/* Orders outlive the connections that a full server closes, so they could pile up without end. */
static void take_turn(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct page_renderer *press = data;
    const struct order *order;
    while ((order = g_queue_peek_head(&press->orders)) && http_is_abandoned(order->request))
        refuse_order(press, "Nobody waits for this page.");
    if (order)
        print_slice(press, order);
    if (press->orders.length > 0)
        alarm_in(press->turn, 0);
}

void page_renderer_serve(struct page_renderer *press, struct evhttp_request *request,
                         const struct page_type *edition, const char *argument)
{
    struct order order = {request, edition, g_strdup(argument)};
    g_queue_push_tail(&press->orders, g_memdup2(&order, sizeof order));
    alarm_in(press->turn, 0);
}

struct page_renderer *page_renderer_new(struct loop *loop, const struct master_site *site)
{
    struct page_renderer *press = g_new(struct page_renderer, 1);
    *press = (struct page_renderer){.site = site,
                                    .turn = evtimer_new(loop_base(loop), take_turn, press)};
    return press;
}

void page_renderer_free(struct page_renderer *press)
{
    while (press->orders.length > 0)
        refuse_order(press, "This master is stopping.");
    event_free(press->turn);
    g_free(press);
}
