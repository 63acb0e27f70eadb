/* core_request.h - lets an HTTP handler put a sent to the master's decisions.
 *
 * Each sent travels on a link of its own that exists only in this process, so it is answered
 * as any peer's would be: after the commit that it waits for, and never by a deposed leader. */
#pragma once

#include "base/traffic.h"
#include "proto/codec.h"
#include "web/http.h"

enum {
    CORE_REQUEST_TIMEOUT_S = 25
};

struct core_requests;

/* Called once, from the loop, and must reply to @request. @answer is borrowed. It is NULL if
 * leadership ended, patience ran out or the requests is being freed: then nobody knows whether the
 * request took effect. @sent is the Message that was sent. */
typedef void core_reply_fn(void *context, struct evhttp_request *request, const Fs__Message *sent,
                           const Fs__Message *answer);

/* @on_event is called with the events of the requests's links. */
struct core_requests *core_requests_new(struct loop *loop,
                                        void (*on_event)(void *, const struct link_event *),
                                        void *context);

/* Settles the open questions, so the core and the HTTP servers must still be there. */
void core_requests_free(struct core_requests *requests);

/* @body is any type of Message's oneof, and is borrowed. */
void core_request_send(struct core_requests *requests, struct evhttp_request *request,
                       const void *body, core_reply_fn *on_answer, void *context);

/* Takes the effects on the requests's links out of @traffic, and leaves the rest in order. */
void core_requests_carry_out(struct core_requests *requests, struct traffic *traffic);

/* For a handler whose @answer is NULL. */
#define CORE_NO_REPLY                                                                              \
    "This master stopped leading, or its store is not answering. The request may or may not have " \
    "taken effect."

static inline bool is_from_standby(const Fs__Message *answer)
{
    return answer->epoch->counter == 0;
}

/* Replies to @request by itself, in plain text, unless @answer is there and is a leader's. */
bool core_request_check_reply(struct evhttp_request *request, const Fs__Message *answer);
