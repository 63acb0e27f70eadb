#include "master/pages/core_request.h"

/* Keeps the ids of our links apart from those of accepted and dialled ones. */
#define INSIDE (UINT64_C(1) << 62)

struct core_requests {
    struct loop *loop;
    void (*on_event)(void *context, const struct link_event *event);
    void *context;
    GHashTable *questions; /* by link */
    uint64_t asked;
};

struct question {
    link_id link;
    struct core_requests *core_requests;
    struct evhttp_request *request;
    core_reply_fn *on_answer;
    void *context;
    GBytes *asked;
    GBytes *answer;
    bool closed;       /* by the core, which then wants to hear no more of the link */
    struct event *due; /* libevent tells of no hang-up before the reply, so each wait has an end */
};

static void settle(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    struct question *question = data;
    struct core_requests *desk = question->core_requests;
    g_hash_table_remove(desk->questions, &question->link);
    if (!question->closed)
        desk->on_event(desk->context,
                       &(struct link_event){LINK_CLOSED, question->link, NULL, NULL});

    g_autoptr(Fs__Message) asked = PB_UNPACK(Message, question->asked, NULL);
    g_autoptr(Fs__Message) answer =
        question->answer ? PB_UNPACK(Message, question->answer, NULL) : NULL;
    question->on_answer(question->context, question->request, asked, answer);

    event_free(question->due);
    g_bytes_unref(question->asked);
    g_bytes_unref(question->answer);
    g_free(question);
}

void core_request_send(struct core_requests *desk, struct evhttp_request *request, const void *body,
                       core_reply_fn *on_answer, void *context)
{
    struct question *question = g_new(struct question, 1);
    *question = (struct question){
        .link = INSIDE | ++desk->asked,
        .core_requests = desk,
        .request = request,
        .on_answer = on_answer,
        .context = context,
        .asked = message_pack(body, 1, NULL),
        .due = evtimer_new(loop_base(desk->loop), settle, question),
    };
    g_hash_table_insert(desk->questions, &question->link, question);
    alarm_in(question->due, CORE_REQUEST_TIMEOUT_S * 1000);
    desk->on_event(desk->context,
                   &(struct link_event){LINK_MESSAGE, question->link, question->asked, NULL});
}

bool core_request_check_reply(struct evhttp_request *request, const Fs__Message *answer)
{
    if (answer && !is_from_standby(answer))
        return true;
    http_reply_text(request, HTTP_SERVUNAVAIL,
                    answer ? "This master is a standby." : CORE_NO_REPLY);
    return false;
}

/* A link that has not said Hello is sent nothing but its answer. */
static void apply(struct question *question, struct link_effect *effect)
{
    if (effect->kind == LINK_CLOSE)
        question->closed = true;
    else if (!question->answer && !question->closed)
        question->answer = g_steal_pointer(&effect->bytes);
    event_active(question->due, EV_TIMEOUT, 0);
}

void core_requests_carry_out(struct core_requests *desk, struct traffic *traffic)
{
    for (GList *at = traffic->effects.head, *next; at; at = next) {
        next = at->next;
        struct link_effect *effect = at->data;
        struct question *question =
            effect->link & INSIDE ? g_hash_table_lookup(desk->questions, &effect->link) : NULL;
        if (question) {
            apply(question, effect);
            g_queue_delete_link(&traffic->effects, at);
            link_effect_free(effect);
        }
    }
}

struct core_requests *core_requests_new(struct loop *loop,
                                        void (*on_event)(void *, const struct link_event *),
                                        void *context)
{
    struct core_requests *desk = g_new(struct core_requests, 1);
    *desk = (struct core_requests){loop, on_event, context,
                                   g_hash_table_new(g_int64_hash, g_int64_equal), 0};
    return desk;
}

void core_requests_free(struct core_requests *desk)
{
    while (g_hash_table_size(desk->questions) > 0) {
        GHashTableIter questions;
        void *question;
        g_hash_table_iter_init(&questions, desk->questions);
        g_hash_table_iter_next(&questions, NULL, &question);
        settle(-1, 0, question);
    }
    g_hash_table_unref(desk->questions);
    g_free(desk);
}
