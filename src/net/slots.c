#include "net/slots.h"

#include "base/collections.h"

void slots_set(struct slots *slots, struct slot *slot, enum slot_state state, int64_t now_ms)
{
    if (slot->state != SLOT_FREE)
        g_queue_unlink(&slots->queues[slot->state], &slot->node);
    *slot = (struct slot){.state = state, .since_ms = now_ms};
    if (state != SLOT_FREE)
        queue_append(&slots->queues[state], &slot->node, slot);
}

unsigned slots_used(const struct slots *slots)
{
    return slots->queues[SLOT_DIALLING].length + slots->queues[SLOT_ESTABLISHED].length +
           slots->queues[SLOT_PINNED].length;
}

bool slots_have_room(const struct slots *slots, enum slot_state state)
{
    unsigned handshaking = slots->queues[SLOT_HANDSHAKING].length;
    if (state == SLOT_HANDSHAKING)
        return handshaking < slots->max_handshaking &&
               slots_used(slots) + handshaking < slots->limit + SPARE_SLOTS;
    return slots_used(slots) + (state == SLOT_DIALLING ? handshaking : 0) < slots->limit;
}

static struct slot *oldest_if_idle(const GQueue *queue, int64_t now_ms)
{
    struct slot *oldest = queue->head ? queue->head->data : NULL;
    return oldest && now_ms - oldest->since_ms >= IDLE_MS ? oldest : NULL;
}

struct slot *slots_choose_victim(const struct slots *slots, enum slot_state state, int64_t now_ms)
{
    const GQueue *handshaking = &slots->queues[SLOT_HANDSHAKING];
    const GList *newest_dial = slots->queues[SLOT_DIALLING].tail;
    struct slot *stalled = oldest_if_idle(handshaking, now_ms);
    struct slot *idle = oldest_if_idle(&slots->queues[SLOT_ESTABLISHED], now_ms);
    if (state == SLOT_DIALLING)
        return stalled ? stalled : idle;
    if (state == SLOT_ESTABLISHED)
        return newest_dial ? newest_dial->data : idle;
    if (newest_dial && !stalled && handshaking->length < slots->max_handshaking)
        return newest_dial->data;
    return handshaking->head ? handshaking->head->data : NULL;
}
