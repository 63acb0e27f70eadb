/* A Java object stream. Whatever parses must serialize again, and a second round trip must change
 * nothing. */
#include "spark/java_stream.h"
#include "tests/fuzz/target.h"

static GString *rewrite(const void *stream, size_t size, GError **error)
{
    g_auto(Arena) arena = {0};
    const struct java_value *root = java_read(&arena, &(struct cursor){stream, size, false}, error);
    if (!root)
        return NULL;
    GString *out = g_string_new(NULL);
    java_write(out, root);
    return out;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) first = rewrite(data, size, NULL);
    if (!first)
        return 0;
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) second = rewrite(first->str, first->len, &error);
    g_assert_no_error(error);
    g_assert(g_string_equal(first, second));
    return 0;
}
