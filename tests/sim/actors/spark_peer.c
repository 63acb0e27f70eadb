#include "actors/spark_peer.h"

#include "base/error.h"
#include "world/network.h"

static void send_on(struct spark_peer *peer, link_id link, const void *body, uint64_t request_id)
{
    traffic_send(&peer->traffic, link, message_pack(body, request_id, NULL));
    network_carry_out(&peer->node, &peer->traffic);
}

void spark_peer_dial(struct spark_peer *peer, unsigned master_number, const void *body)
{
    const struct machine *master = peer->node.world->machines->pdata[master_number];
    link_id *link = &peer->dialled[master_number];
    if (*link == NO_LINK)
        *link = traffic_dial(&peer->traffic, master->name, MASTER_PORT, NULL);
    send_on(peer, *link, body, 0);
}

void spark_peer_dial_all(struct spark_peer *peer, const void *body)
{
    for (unsigned number = 0; number < peer->node.world->scenario.masters; number++)
        spark_peer_dial(peer, number, body);
}

void spark_peer_send(struct spark_peer *peer, const void *body, uint64_t request_id)
{
    send_on(peer, peer->master, body, request_id);
}

Fs__Message *spark_peer_on_link(struct spark_peer *peer, const struct link_event *event)
{
    if (event->kind == LINK_MESSAGE) {
        g_autoptr(Fs__Message) message = PB_UNPACK(Message, event->message, NULL);
        if (message->body_case != FS__MESSAGE__BODY_HELLO)
            return g_steal_pointer(&message);
        /* On the wire this is CheckExistence, which Spark's RPC layer answers by itself. */
        send_on(peer, event->link, PB(Hello), 0);
        return NULL;
    }
    for (unsigned number = 0; number < MAX_MASTERS && event->kind != LINK_OPENED; number++) {
        if (peer->dialled[number] == event->link)
            peer->dialled[number] = NO_LINK;
    }
    return NULL;
}

void spark_peer_follow(struct spark_peer *peer, link_id link)
{
    peer->master = link;
    peer->master_number = g_bit_nth_lsf(network_far_machine(&peer->node, link)->bit, -1);
}

bool spark_peer_follows(const struct spark_peer *peer, const struct node *leader, GError **error)
{
    return network_peer(&peer->node, peer->master) == leader ||
           fail_with(error, "%s has no link to the leader that it would use",
                     peer->node.machine->name);
}
