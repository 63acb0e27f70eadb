/* markup.h - writes HTML, in which text that users gave stays text. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define HTML_TYPE "text/html;charset=utf-8"

/* @format is markup. The arguments are text, must be UTF-8, and are escaped. */
void html_add(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* As Spark's pages show memory: "0.0 B", "1024.0 MiB", "2.0 GiB". */
char *spark_memory_text(int64_t memory_mb);
