#include "master/pages/page_renderer.h"

#include "master/pages/site.h"

enum {
    SLICE_US = 5000
};

struct page_request {
    struct evhttp_request *request;
    const struct page_type *type;
    char *argument;
};

struct page_renderer {
    const struct master_site *site;
    struct event *timer;
    GQueue queue;
    struct page page; /* for the first request in the queue; its state is NULL until it is begun */
};

static void pop_request(struct page_renderer *renderer)
{
    struct page_request *next = g_queue_pop_head(&renderer->queue);
    g_free(next->argument);
    g_free(next);
    if (!renderer->page.state)
        return;
    g_clear_pointer(&renderer->page.state, pb_free);
    pb_free(renderer->page.queues);
    g_string_free(renderer->page.text, TRUE);
    json_decref(renderer->page.scratch);
}

static void refuse_first(struct page_renderer *renderer, const char *why)
{
    const struct page_request *next = g_queue_peek_head(&renderer->queue);
    http_reply_text(next->request, HTTP_SERVUNAVAIL, why);
    pop_request(renderer);
}

static void render_slice(struct page_renderer *renderer, const struct page_request *next)
{
    struct page *page = &renderer->page;
    int64_t until_us = g_get_monotonic_time() + SLICE_US;
    if (!page->state) {
        *page = (struct page){
            .site = renderer->site,
            .argument = next->argument,
            .state = site_state(renderer->site, PB(RequestMasterState, .lists = next->type->lists)),
            .queues =
                next->type->wants_queues ? renderer->site->queues(renderer->site->context) : NULL,
            .now_wall_ms = clock_now().wall_ms,
            .text = g_string_new(NULL),
            .scratch = json_object(),
        };
    }
    bool more = true;
    while (more && g_get_monotonic_time() < until_us)
        more = next->type->render_part(page);
    if (!more) {
        http_reply(next->request, HTTP_OK, next->type->content_type, page->text->str,
                   page->text->len);
        pop_request(renderer);
    }
}

/* A request stays in the queue when a full server closes its connection. Such requests are dropped
 * unrendered, or clients that keep reconnecting could make the queue grow without limit. */
static void on_timer(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct page_renderer *renderer = data;
    const struct page_request *next;
    while ((next = g_queue_peek_head(&renderer->queue)) && http_is_abandoned(next->request))
        refuse_first(renderer, "Nobody waits for this page.");
    if (next)
        render_slice(renderer, next);
    if (renderer->queue.length > 0)
        alarm_in(renderer->timer, 0);
}

void page_renderer_serve(struct page_renderer *renderer, struct evhttp_request *request,
                         const struct page_type *type, const char *argument)
{
    struct page_request entry = {request, type, g_strdup(argument)};
    g_queue_push_tail(&renderer->queue, g_memdup2(&entry, sizeof entry));
    alarm_in(renderer->timer, 0);
}

struct page_renderer *page_renderer_new(struct loop *loop, const struct master_site *site)
{
    struct page_renderer *renderer = g_new(struct page_renderer, 1);
    *renderer = (struct page_renderer){.site = site,
                                       .timer = evtimer_new(loop_base(loop), on_timer, renderer)};
    return renderer;
}

void page_renderer_free(struct page_renderer *renderer)
{
    while (renderer->queue.length > 0)
        refuse_first(renderer, "This master is stopping.");
    event_free(renderer->timer);
    g_free(renderer);
}
