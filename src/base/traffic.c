#include "base/traffic.h"

/* Keeps the ids of dialled links apart from those that the network gives to accepted ones. */
#define DIALLED (UINT64_C(1) << 63)

bool link_was_dialled(link_id link)
{
    return (link & DIALLED) != 0;
}

static void append(struct traffic *traffic, struct link_effect effect)
{
    g_queue_push_tail(&traffic->effects, g_memdup2(&effect, sizeof effect));
}

link_id traffic_dial(struct traffic *traffic, const char *host, uint16_t port,
                     GBytes *spark_reference)
{
    link_id link = DIALLED | ++traffic->dials;
    append(traffic,
           (struct link_effect){LINK_DIAL, link, spark_reference, g_strdup(host), .port = port});
    return link;
}

void traffic_set_urgency(struct traffic *traffic, enum urgency urgency)
{
    ((struct link_effect *)g_queue_peek_tail(&traffic->effects))->urgency = urgency;
}

void traffic_set_secret(struct traffic *traffic, secret_id id)
{
    ((struct link_effect *)g_queue_peek_tail(&traffic->effects))->secret_id = id;
}

void traffic_send(struct traffic *traffic, link_id link, GBytes *message)
{
    append(traffic, (struct link_effect){.kind = LINK_SEND, .link = link, .bytes = message});
}

void traffic_close(struct traffic *traffic, link_id link)
{
    if (link != NO_LINK)
        append(traffic, (struct link_effect){.kind = LINK_CLOSE, .link = link});
}

void traffic_move(struct traffic *to, struct traffic *from)
{
    GList *effect;
    while ((effect = g_queue_pop_head_link(&from->effects)))
        g_queue_push_tail_link(&to->effects, effect);
}

struct link_effect *traffic_next(struct traffic *traffic)
{
    return g_queue_pop_head(&traffic->effects);
}

void traffic_clear(struct traffic *traffic)
{
    g_queue_clear_full(&traffic->effects, (GDestroyNotify)link_effect_free);
}

void link_effect_free(struct link_effect *effect)
{
    g_bytes_unref(effect->bytes);
    g_free(effect->host);
    g_free(effect);
}
