/* translation.h - runs a Spark translator in both directions, and checks all its output. */
#pragma once

#include "spark/translator.h"

/* As spark_translator_new(), for the endpoint "Master" or "Worker". */
struct translator *translation_begin(bool as_worker, GBytes *reference);

/* Returns false if the link would close. May set @message, which the caller then owns. */
bool translation_read(struct translator *translator, GBytes *frame, GBytes **message);
void translation_write(struct translator *translator, GBytes *message);
