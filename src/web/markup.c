#include "web/markup.h"

#include <inttypes.h>

#include "base/units.h"

void html_add(GString *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(page, markup);
}

/* The unit is the largest of which there are at least two. Halves round up, as they do in Java. */
char *spark_memory_text(int64_t memory_mb)
{
    if (memory_mb <= 0)
        return g_strdup("0.0 B");
    int64_t size_kb = memory_mb * KIB;
    int64_t unit_kb = 1;
    const char *prefix = "KMGTP";
    for (; prefix[1] && size_kb >= unit_kb * KIB * 2; prefix++)
        unit_kb *= KIB;
    int64_t tenths = (size_kb * 10 + unit_kb / 2) / unit_kb;
    return g_strdup_printf("%" PRId64 ".%" PRId64 " %ciB", tenths / 10, tenths % 10, *prefix);
}
