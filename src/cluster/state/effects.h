/* effects.h - what the daemon gives a master's decisions, and what it gets back from them. */
#pragma once

#include "base/traffic.h"

struct master_identity {
    uint64_t process_id; /* random; also the seed */
    const char *url;
    const char *web_ui_url;
    unsigned max_links; /* how many the daemon can hold at once, or 0 if there is no limit */
};

/* The daemon carries these out after each step. All zeros is an empty one. */
struct master_effects {
    struct traffic traffic;
    GQueue store; /* of struct store_request */
};
