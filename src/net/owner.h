/* owner.h - how a switchboard reaches the program that owns it. */
#pragma once

#include "base/traffic.h"

struct switchboard_owner {
    void (*on_event)(void *context, const struct link_event *event);
    void *context;
    /* Whether an idle link must be kept although a new one needs its room. It is asked again after
     * the link's next message, and must change nothing. If it is NULL, all are kept. */
    bool (*needs_link)(void *context, link_id link);
};
