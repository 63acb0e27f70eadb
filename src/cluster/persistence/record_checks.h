/* record_checks.h - unpacks a stored record, and checks it as strictly as a peer's message. */
#pragma once

#include "proto/store.h"

/* The message in @record, for the caller to own, or NULL if it is unreadable or invalid. */
void *record_read(const struct record *record, GError **error);
