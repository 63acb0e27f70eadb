/* operations.h - a request about an app or a driver, which may take several exchanges with the
 * leader. The caller gets one answer, which bears the id of the first exchange. */
#pragma once

#include "client/client.h"

enum operation_kind {
    OPERATION_STATUS,
    OPERATION_RESULT,
    OPERATION_KILL,
};

/* The table for client->errands. */
GHashTable *operations_new(void);

firesteel_request operation_start(struct firesteel *client, enum operation_kind kind,
                                  const char *id);

/* Returns whether @message was meant for an errand, which has then dealt with it. */
bool operations_on_message(struct firesteel *client, const Fs__Message *message);
