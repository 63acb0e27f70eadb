/* operations.h - the calls firesteel_status(), firesteel_result() and firesteel_kill(), with no I/O
 * and no clock. Each may take several requests: a result polls until the app or driver has ended,
 * and a kill first looks its target up. The caller gets one answer, with the first request's id. */
#pragma once

#include "client/session.h"

enum operation_kind {
    OPERATION_STATUS,
    OPERATION_RESULT,
    OPERATION_KILL,
};

struct operations;

/* @session must outlive the result. */
struct operations *operations_new(struct session *session);
void operations_free(struct operations *operations);

/* Returns the request id that the answer will have. */
uint64_t operation_start(struct operations *operations, enum operation_kind kind, const char *id);

/* Takes over a @message from the session, and returns the one to pass on: @message itself if it
 * belongs to no operation, the final answer if it ends one, or else NULL. */
Fs__Message *operations_on_message(struct operations *operations, int64_t now_ms,
                                   Fs__Message *message);

void operations_on_time(struct operations *operations, int64_t now_ms);
int64_t operations_deadline_ms(const struct operations *operations);
