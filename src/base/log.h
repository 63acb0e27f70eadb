/* log.h - writes the log to stderr, one line for each message. Code logs through g_info() and
 * g_warning(), and each program chooses here whether those are written or dropped. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* From now on, writes each message with its time and level. */
void log_to_stderr(void);

/* From now on, drops every message but GLib's errors and criticals, which mean a bug. */
void log_nothing(void);

/* Returns @text as one line of UTF-8 that a terminal will not interpret. */
char *text_escape(const char *text);

/* Limits the rate of a log line that peers can cause at will: the first 50 in each window of 10 s
 * are logged, and the rest are counted. All zeros is a new one. */
struct throttle {
    int64_t until_ms; /* the end of the current window */
    unsigned logged;
    unsigned suppressed;
};

/* Whether one more line may be logged. Before the first line of a new window, it logs how many
 * were suppressed, unless throttle_take_suppressed() has taken that count. */
bool throttle_allows(struct throttle *throttle, int64_t now_ms);

/* Returns how many lines were suppressed and not yet reported, and resets that count. Call it from
 * a timer at until_ms to report a burst even if no further line follows it. */
unsigned throttle_take_suppressed(struct throttle *throttle);
