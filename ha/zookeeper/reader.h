/* reader.h - reads every record without joining the election, for `firesteel store dump`. */
#pragma once

#include "loop/loop.h"
#include "settings/settings.h"

/* Runs @loop until it has them all, as an array of struct record. */
GPtrArray *zk_read_records(struct loop *loop, const struct settings *settings, GError **error);
