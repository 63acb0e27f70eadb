/* request.h - a message that has arrived, with what is needed to reply to it. */
#pragma once

#include "cluster/state/cluster.h"

/* Spark's clients look for the start of this, and then try the next master. */
#define NOT_ALIVE "Current state is not alive: STANDBY."

struct request {
    struct cluster *cluster; /* NULL on a standby */
    struct traffic *traffic;
    link_id link;
    uint64_t id;         /* 0 if the sender wants no reply */
    secret_id secret_id; /* that the link was opened with */
    /* The id of the stock worker that has sent a list of its processes on this link, or NULL. A
     * copy of the request that is kept for a later step must not use it. */
    const char *stock_worker_id;
};

static inline bool is_standby(const struct request *request)
{
    return !request->cluster;
}

/* The reply leaves when all that has changed so far is stored. See state/commit.h. */
void reply_after_commit(const struct request *request, const void *body);

/* For a reply that promises nothing, such as a refusal or a list of the workers. */
void reply_at_once(const struct request *request, const void *body);
