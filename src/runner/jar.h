/* jar.h - brings a driver's jar into its folder, through cp, curl or Spark's Hadoop classes. */
#pragma once

#include "runner/file_appender.h"
#include "runner/launch_request.h"

/* What the jar at @url is called in the driver's folder. No I/O. */
char *jar_name(const char *url, GError **error);

/* Fetches the order's jar to @path, unless it is there from an earlier run. Blocks until the
 * program that does so has ended, which dies with the caller. Its complaints go to @log too. */
bool jar_fetch(const struct launch_request *request, const char *path, struct file_appender *log,
               GError **error);
