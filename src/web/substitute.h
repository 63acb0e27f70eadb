/* substitute.h - replaces fixed texts in a body that arrives in pieces. */
#pragma once

#include <event2/buffer.h>
#include <stdbool.h>

/* Moves bytes from @input to @output. @pairs is NULL, or holds a text, its replacement, another
 * text and so on, and ends with NULL. Unless @input is the @last piece, an end of it that may begin
 * one of the texts stays there for the next call. */
void substitute(char *const *pairs, struct evbuffer *input, struct evbuffer *output, bool last);
