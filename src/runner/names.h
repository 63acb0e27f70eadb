/* names.h - what a process is called: in text, under the work folder and in URLs. No I/O. */
#pragma once

#include "proto/codec.h"

/* The shuffle service is launched as an executor of this app. */
#define SHUFFLE_APP_ID "shuffle-service"

/* The id of a driver, or APP/EXECUTOR. That is also the path of its folder in the work folder. */
char *process_name(const Fs__ProcessId *id);

/* The query parameters that name the process in a URL of /log or /logPage/. */
char *process_query(const Fs__ProcessId *id);

/* Whether @name is one component of a path, other than "." and "..". */
bool is_file_name(const char *name);
