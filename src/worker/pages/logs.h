/* logs.h - /log and /logPage/, with the parameters that Spark's worker takes. */
#pragma once

#include "runner/disk_reader.h"
#include "web/http.h"

enum log_form {
    LOG_AS_TEXT,
    LOG_AS_PAGE,
};

/* Replies at once to a bad request, and otherwise when @reader has read the log. */
void logs_serve(struct disk_reader *reader, const struct settings *settings,
                struct evhttp_request *request, enum log_form form);
