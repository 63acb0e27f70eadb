#include "web/substitute.h"

#include <glib.h>
#include <string.h>

/* The first pair whose text is at the start of @bytes or, unless they are the @last, may be. */
static char *const *find_pair(char *const *pairs, const char *bytes, size_t size, bool last)
{
    for (; *pairs; pairs += 2) {
        if (**pairs != *bytes)
            continue;
        size_t length = strlen(*pairs);
        if ((length <= size || !last) && memcmp(*pairs, bytes, MIN(length, size)) == 0)
            return pairs;
    }
    return NULL;
}

void substitute(char *const *pairs, struct evbuffer *input, struct evbuffer *output, bool last)
{
    size_t size = evbuffer_get_length(input);
    if (!pairs || size == 0) {
        evbuffer_add_buffer(output, input);
        return;
    }
    const char *bytes = (char *)evbuffer_pullup(input, -1);
    size_t copied = 0;
    size_t at = 0;
    while (at < size) {
        char *const *pair = find_pair(pairs, bytes + at, size - at, last);
        if (!pair) {
            at++;
            continue;
        }
        if (strlen(pair[0]) > size - at)
            break;
        evbuffer_add(output, bytes + copied, at - copied);
        evbuffer_add(output, pair[1], strlen(pair[1]));
        at += strlen(pair[0]);
        copied = at;
    }
    evbuffer_add(output, bytes + copied, at - copied);
    evbuffer_drain(input, at);
}
