/* log_parts.h - the parts of a log, which are the files into which it has rolled.
 *
 * A part has a name like stdout--2026-01-06--05-57-08--1000-2000: Spark's name for it, and then the
 * range of the whole log's bytes that it holds. A compressed part adds ".gz". The current file,
 * stdout, starts where the last part ends. So offsets stay valid when old parts are deleted. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct log_part {
    int64_t from;
    int64_t to;
    bool compressed;
    char name[]; /* without ".gz" */
};

/* The parts of @log, such as "stdout", oldest first. */
GPtrArray *log_parts_list(int folder_fd, const char *log);

/* The offset at which the current file starts. */
int64_t log_parts_end(const GPtrArray *parts);

/* The name for a part that is rolled now. */
char *log_part_name(const char *log, int64_t from, int64_t to);
