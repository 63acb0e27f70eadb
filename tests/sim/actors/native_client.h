/* native_client.h - the real client session, used as an app, a submitter and an operator. */
#pragma once

#include "invariants/ledger.h"

void native_client_start(struct machine *machine);

/* @request may be NULL. */
void native_client_ask(struct node *node, struct request *request);

/* Asks the leader that it follows, if it has one. */
void native_client_ask_step_down(struct node *node);
