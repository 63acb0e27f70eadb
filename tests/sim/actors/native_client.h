/* native_client.h - the real client session, used as an app, a submitter and an operator. */
#pragma once

#include "world/node.h"

void native_client_start(struct machine *machine);

/* Drains or decommissions a worker, kills all drivers, or clears the history. */
void native_client_give_order(struct node *node);

/* Asks the leader that it follows, if it has one. */
void native_client_ask_step_down(struct node *node);
