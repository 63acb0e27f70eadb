/* stream.h - one socket's bytes in both directions, through a gate if it has one.
 *
 * What is written during one turn of the loop leaves in one system call, and the socket is watched
 * for room only while it is full. Handlers are called from the loop, and may free the stream. */
#pragma once

#include "auth/gate.h"
#include "loop/loop.h"

struct stream;

struct stream_owner {
    void (*on_input)(void *context);
    /* @failure is the gate's error. It is NULL if the socket closed or broke, or if
     * stream_finish() has sent everything. */
    void (*on_end)(void *context, const GError *failure);
    void *context;
    size_t *buffered; /* the bytes that all the owner's streams hold; each updates its share */
};

/* It can be written to before it has a socket. */
struct stream *stream_new(struct loop *loop, struct stream_owner owner);
void stream_free(struct stream *stream);

/* Takes over @fd. */
void stream_attach(struct stream *stream, int fd);

/* From now on its socket is served ahead of ordinary events. */
void stream_favour(struct stream *stream);

/* Returns the socket, which the caller then owns. After this the stream may only be freed. */
int stream_detach(struct stream *stream);

/* Takes over @gate, and passes any unread input through it. Output is held back until the gate
 * opens. */
bool stream_set_gate(struct stream *stream, struct gate *gate, GError **error);

/* Whether it has a gate that has not opened. */
bool stream_is_handshaking(const struct stream *stream);

/* The secret that its gate has opened to, or NO_SECRET. */
secret_id stream_secret_id(const struct stream *stream);

/* Whether the gate's last failure was a refusal, after which the stream may be kept open. */
bool stream_is_refusing(const struct stream *stream);

struct evbuffer *stream_input(const struct stream *stream);
void stream_set_reading(struct stream *stream, bool reading);
void stream_write(struct stream *stream, GBytes *bytes);

/* Returns how many bytes the stream holds in both directions, and updates *owner.buffered. */
size_t stream_recount(struct stream *stream);

/* Reads no more, and ends once all has been sent that can be. */
void stream_finish(struct stream *stream);
