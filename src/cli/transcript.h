/* transcript.h - turns one log, which comes in pieces, into what is shown of it. No I/O.
 * In the plainest style, that is the same bytes. */
#pragma once

#include "proto/codec.h"

enum {
    ALL_LINES = -1
};

struct transcript_style {
    bool json;          /* an object for each line */
    bool labelled;      /* each line starts with its executor's number */
    bool whole_lines;   /* so that several logs can share a stream; the two above imply it */
    int32_t last_lines; /* how many to show of the first piece */
};

struct transcript;

/* All three arguments must outlive the result. */
struct transcript *transcript_new(const struct transcript_style *style, const Fs__ProcessId *id,
                                  const char *stream);
void transcript_free(struct transcript *transcript);

/* Whether the last lines start before this piece. If so it counts those that start in it, and the
 * next piece must be the one before, up to and with the first byte of this one. */
bool transcript_wants_earlier(struct transcript *transcript, const char *bytes, size_t size);

/* These return what can be shown by now, which may be nothing. */
GBytes *transcript_add(struct transcript *transcript, const char *bytes, size_t size);
GBytes *transcript_end(struct transcript *transcript);

/* Whether only a part of a line has been returned, because the line is too long to hold. No other
 * log may write to the same stream until this is false again. */
bool transcript_is_mid_line(const struct transcript *transcript);
