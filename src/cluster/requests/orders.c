/* The operators' orders that would do harm if they were carried out twice.
 *
 * A client sends an order again when its link breaks, and the first copy may still arrive, long
 * after. So the answers to the last orders are stored under their tokens, and a copy gets the same
 * answer and changes nothing. An order without a token is always carried out. */
#include "cluster/persistence/validate.h"
#include "cluster/requests/decommission.h"
#include "cluster/requests/handlers.h"
#include "cluster/state/commit.h"
#include "cluster/state/drain.h"
#include "cluster/state/driver.h"
#include "cluster/state/history.h"

enum {
    ORDERS_KEPT = 1000
};

/* Returns why the order is refused, or "" if it has been carried out. */
static char *carry_out(struct cluster *cluster, const Fs__Message *message)
{
    switch (message->body_case) {
    case FS__MESSAGE__BODY_REQUEST_KILL_ALL_DRIVERS:
        FOR_EACH (struct driver, driver, &cluster->drivers)
            kill_driver(driver);
        return "";
    case FS__MESSAGE__BODY_REQUEST_CLEAR_HISTORY:
        history_forget_all(cluster);
        return "";
    case FS__MESSAGE__BODY_REQUEST_DRAIN: {
        bool found = drain_worker(cluster, message->request_drain);
        return found ? "" : "that worker is dead or does not exist";
    }
    case FS__MESSAGE__BODY_DECOMMISSION_WORKERS_ON_HOSTS: {
        const Fs__DecommissionWorkersOnHosts *order = message->decommission_workers_on_hosts;
        bool found = decommission_workers_on_hosts(cluster, order->hosts, order->n_hosts);
        return found ? "" : "no worker is on those hosts";
    }
    default:
        g_assert_not_reached();
    }
}

static char *carry_out_once(struct cluster *cluster, const Fs__Message *message)
{
    FOR_EACH_VALUE (Fs__AnsweredOrder, order, cluster->orders) {
        if (g_str_equal(order->token, message->token))
            return order->refusal;
    }
    char *refusal = carry_out(cluster, message);
    if (cluster->orders->len >= ORDERS_KEPT)
        g_ptr_array_remove_range(cluster->orders, 0, cluster->orders->len - ORDERS_KEPT + 1);
    g_ptr_array_add(cluster->orders,
                    pb_copy(PB(AnsweredOrder, .token = message->token, .refusal = refusal)));
    mark_dirty(cluster, FOLDER_ORDERS, ORDERS_RECORD_ID);
    return refusal;
}

void on_order(const struct request *request, const Fs__Message *message)
{
    g_autoptr(GError) error = NULL;
    if (!validate_token(message->token, &error)) {
        reply_at_once(request, PB(Answer, .message = error->message));
        return;
    }
    char *refusal = (*message->token ? carry_out_once : carry_out)(request->cluster, message);
    reply_after_commit(request, PB(Answer, .success = !*refusal, .message = refusal));
}
