/* queue_tables.h - lays out the documents of queue_documents.h for people. No I/O. */
#pragma once

#include "cli/terminal.h"

/* Each takes the document of the same name. */
char *queues_text(const json_t *document, struct screen screen);
char *usage_text(const json_t *document, struct screen screen);
