/* queue_orders.h - draws what users and operators ask of queues, in a scenario that has them. */
#pragma once

#include "invariants/ledger.h"

/* The environment in which a job names its queue and priority. It lasts for the run. */
void queue_orders_name_queue(struct world *world, Fs__Command *command);

/* An order to apply or clear a file, or to move a job. NULL if there is nothing to ask. */
struct request *queue_orders_draw(struct world *world);
