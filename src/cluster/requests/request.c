#include "cluster/requests/request.h"

#include "cluster/state/commit.h"

void reply_after_commit(const struct request *request, const void *body)
{
    struct cluster *cluster = request->cluster;
    traffic_send(&cluster->commit->for_next, request->link,
                 message_pack(body, request->id, &cluster->epoch));
}

void reply_at_once(const struct request *request, const void *body)
{
    const Fs__Epoch *epoch = is_standby(request) ? NULL : &request->cluster->epoch;
    traffic_send(request->traffic, request->link, message_pack(body, request->id, epoch));
}
